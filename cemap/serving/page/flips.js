// What the mappers read, with a control for each column of labels, and what the reasoner makes of changed answers.

import { ask } from "./api.js";
import { bar, card, make, note, slot } from "./dom.js";
import { conflicts, proof } from "./proof.js";
import { capitalised, chance, said, title } from "./words.js";

const MOST_CONFLICTS = 2;

export function flips({ bundle, explanation, reason, signal }) {
  const probabilities = new Map(explanation.observations.map((each) => [each.concept, each.probability]));
  const grounds = explanation.decision?.beliefs.length ? explanation.decision.beliefs : reason?.observations;
  const cited = new Set(explanation.verdict === "justified" ? grounds.map((each) => each.concept) : []);
  const rows = bundle.glossary.columns.map((column) => {
    const control = column.choices.length ? choice(column, probabilities) : box(bundle, column.concepts[0], probabilities);
    const isCited = column.concepts.some((concept) => cited.has(concept));
    const element = make("li", { className: isCited ? "cited" : "" }, control.label, bar(control.probability), make("span", {}, chance(control.probability)));
    return { ...control, concepts: column.concepts, element, isCited };
  });
  const panel = make("div", { id: "follows", role: "status" });
  const show = slot(panel, signal);
  const undo = make("button", { type: "button", onclick: () => (form.reset(), update()) }, "Undo changes");

  function mark(name, test) {
    for (const row of rows) row.element.classList.toggle(name, test(row));
  }

  // Each answer is asserted as it is shown, whatever its probability was, as `cemap reason` would take it.
  function update() {
    const changed = rows.filter((row) => row.isChanged());
    mark("changed", (row) => changed.includes(row));
    mark("conflicting", () => false);
    undo.disabled = !changed.length;
    if (!changed.length) return show(() => note("Change any answer to see what the rules then conclude."));
    const holding = new Set(rows.flatMap((row) => row.holding()));
    const body = { probabilities: Object.fromEntries(bundle.concepts.map((concept) => [concept, Number(holding.has(concept))])) };
    return show(async (signal) => {
      const found = await ask(bundle, "consequences", { body, signal });
      const involves = (conflict, row) => conflict.observations.some(({ concept }) => row.concepts.includes(concept));
      const isNew = (conflict) => changed.some((row) => involves(conflict, row));
      const clashes = found.conflicts.toSorted((a, b) => isNew(b) - isNew(a)).slice(0, MOST_CONFLICTS);
      mark("conflicting", (row) => clashes.some((conflict) => involves(conflict, row)));
      if (!clashes.length) return conclusions(bundle, found.follows);
      const cause = clashes.some(isNew) ? "" : "The mappers' own answers already conflicted. ";
      return [conflicts(bundle, clashes), note(`${cause}Nothing follows until one of the marked answers is changed.`)];
    }, "Reasoning…");
  }

  const list = make("ul", { className: "readings" }, rows.toSorted((a, b) => b.isCited - a.isCited).map((row) => row.element));
  const side = make("div", { className: "panel" }, make("div", {}, make("h3", {}, "What then follows"), undo), panel);
  const form = make("form", { className: "flips", onchange: update }, list, side);
  update();
  return card(
    "What it saw",
    note(
      "A mapper is a small model that reads one concept from the network's activations. Each figure is its probability.",
      cited.size > 0 && " The reason cites those in bold.",
    ),
    form,
  );
}

function box(bundle, concept, probabilities) {
  const probability = probabilities.get(concept);
  const input = make("input", { type: "checkbox", defaultChecked: probability > 0.5 });
  return {
    label: make("label", {}, input, capitalised(said(bundle, { concept }))),
    probability,
    isChanged: () => input.checked !== input.defaultChecked,
    holding: () => (input.checked ? [concept] : []),
  };
}

function choice({ heading, concepts, choices }, probabilities) {
  const chances = choices.map((each) => chanceOf(each, choices, concepts, probabilities));
  const likeliest = chances.indexOf(Math.max(...chances));
  const select = make("select", {}, choices.map(({ label }, n) => make("option", { defaultSelected: n === likeliest }, label)));
  return {
    label: make("label", { className: "choice" }, make("span", {}, capitalised(heading)), select),
    probability: chances[likeliest],
    isChanged: () => select.selectedIndex !== likeliest,
    holding: () => choices[select.selectedIndex].concepts,
  };
}

// The ranges of a number nest: each has the thresholds of the one below, and one more. Categories do not.
function chanceOf(chosen, choices, concepts, probabilities) {
  const p = (concept) => probabilities.get(concept) ?? 0;
  const { length } = chosen.concepts;
  if (choices.some((each) => each.concepts.length > 1)) return (length ? p(concepts[length - 1]) : 1) - p(concepts[length]);
  return length ? p(chosen.concepts[0]) : 1 - concepts.reduce((sum, concept) => sum + p(concept), 0);
}

function conclusions(bundle, follows) {
  const affirmed = follows.filter((each) => each.holds);
  const shown = bundle.outputs.length > 1 && affirmed.length ? affirmed : follows;
  const conclusion = (each) => [make("h4", {}, title(bundle, each)), make("p", {}, each.reason.text), proof(bundle, each.reason, true)];
  return [
    shown.length ? shown.map(conclusion) : make("p", {}, "The rules then say nothing for or against any output."),
    note("This is the reasoner's answer. The network has not run again."),
  ];
}
