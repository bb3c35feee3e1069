import { make, note } from "./dom.js";

const MOST_STEPS = 8; // shown unfolded

export const fact = ({ concept, holds }) => (holds ? concept : `not (${concept})`);

const axioms = (texts) => texts.map((axiom) => make("code", {}, axiom));
const claims = (observations) => observations.map((each) => `${fact(each)} (${each.probability.toFixed(2)})`).join(", ");

export function proof({ observations, steps }, open = steps.length <= MOST_STEPS) {
  const list = make(
    "ol",
    { className: "proof" },
    observations.length > 0 && make("li", {}, `Observed: ${claims(observations)}.`),
    steps.map((step) => make("li", {}, step.text, axioms(step.axioms))),
  );
  return make("details", { open }, make("summary", {}, `The proof, in ${list.children.length} steps`), list);
}

export const conflicts = (found) =>
  found.map((each) =>
    make("div", { className: "conflict" }, `These cannot all be true: ${claims(each.observations)}.`, note(axioms(each.axioms))),
  );
