"""An agent's actions, explained as people explain each other's: by belief and goal, or else by a cause.

The distinction is from De Graaf and Malle, "How people explain action (and autonomous intelligent systems should
too)" (2017). docs/agents.md gives the conventions by which an ontology supplies the words.
"""

from cemap.explain.agents.justifier import AgentJustifier

__all__ = ["AgentJustifier"]
