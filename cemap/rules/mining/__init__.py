"""Rules from an agent's behaviour: the leaves of a small tree whose conditions may weigh several variables."""
