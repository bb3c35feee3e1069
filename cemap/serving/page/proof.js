import { callout, folded, make, note } from "./dom.js";
import { capitalised, chance, isAgent, listed, said } from "./words.js";

const MOST_STEPS = 8; // shown unfolded; an agent's proof is mostly about the actions that it did not take
const SOURCES = {
  learned: ["Learned rule", "cemap learned it from the network's outputs. It describes the network, and need not be true of the world."],
  soft: ["Soft rule", "It is one of the ontology's own axioms, marked as having exceptions."],
};

const axioms = (texts) => texts.length > 0 && folded("As OWL axioms", [...new Set(texts)].map((axiom) => make("code", {}, axiom)));
const tag = (source) => [" ", make("span", { className: "badge doubt" }, SOURCES[source][0])];
const sourcesOf = (rules) => [...new Set(rules.map(({ source }) => source))];

// A `supposed` proof starts from answers that the user gave, which have no probabilities.
export function proof(bundle, { observations, steps, rules, assumptions, axioms: used }, supposed = false) {
  const claims = observations.map((each) => (supposed ? said(bundle, each) : `${said(bundle, each)} (${chance(each.probability)} sure)`));
  const step = ({ text, axioms }) => make("li", {}, text, sourcesOf(rules.filter(({ axiom }) => axioms.includes(axiom))).map(tag));
  const items = [
    assumptions.length > 0 && make("li", {}, `Assumed of every input: ${listed(assumptions)}.`),
    claims.length > 0 && make("li", {}, `${supposed ? "Given" : "Seen"}: ${claims.join("; ")}.`),
    steps.map(step),
  ];
  const list = make("ol", { className: "proof" }, items);
  const whole = [list, axioms(used)];
  return [
    supposed || isAgent(bundle) || steps.length > MOST_STEPS ? folded(`The proof, in ${list.children.length} steps`, whole) : whole,
    sourcesOf(rules).map((source) => note(make("b", {}, `${SOURCES[source][0]}: `), SOURCES[source][1])),
  ];
}

export const conflicts = (bundle, found) =>
  found.map(({ observations, axioms: broken }) =>
    callout(
      "bad conflict",
      make("b", {}, observations.length > 1 ? "These cannot all be true:" : "This cannot be true:"),
      make("ul", {}, observations.map((each) => make("li", {}, capitalised(said(bundle, each))))),
      axioms(broken),
    ),
  );
