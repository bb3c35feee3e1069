// Each mapper's answer, as a box to tick or clear, and what the ontology makes of the changed answers.

import { ask } from "./api.js";
import { fill, make, note, reporting, section, superseding } from "./dom.js";
import { conflicts, fact, proof } from "./proof.js";

export function observations(bundle, readings, reason, outer) {
  const cited = new Set(reason?.observations.map((each) => each.concept));
  const follows = make("div", { id: "follows", role: "status" });
  const latest = superseding();

  const onchange = reporting(async () => {
    const signal = AbortSignal.any([outer, latest()]);
    const flipped = boxes.map((box) => box.checked !== box.defaultChecked);
    rows.forEach((row, n) => row.classList.toggle("flipped", flipped[n]));
    if (!flipped.includes(true)) return fill(follows);
    const given = readings.map((each, n) => [each.concept, flipped[n] ? Number(boxes[n].checked) : each.probability]);
    const body = { probabilities: Object.fromEntries(given) };
    fill(follows, consequences(bundle, await ask(bundle, "consequences", { body, signal })));
  });

  const boxes = readings.map((each) => make("input", { type: "checkbox", defaultChecked: each.probability > 0.5, onchange }));
  const rows = readings.map(({ concept, probability }, n) =>
    make(
      "li",
      { className: cited.has(concept) ? "cited" : "" },
      make("label", {}, boxes[n], concept),
      make("meter", { value: probability, ariaHidden: "true" }),
      make("span", {}, probability.toFixed(2)),
    ),
  );
  return section(
    "What the mappers read",
    note("The reason cites those in bold. Flip any to see what then follows."),
    make("ul", { className: "readings" }, rows),
    follows,
  );
}

function consequences(bundle, found) {
  const affirmed = found.follows.filter((each) => each.holds);
  const shown = bundle.outputs.length > 2 && affirmed.length ? affirmed : found.follows;
  return [
    make("h3", {}, "What then follows"),
    conflicts(found.conflicts),
    shown.map((each) => [make("p", {}, make("b", {}, fact(each)), `: ${each.reason.text}`), proof(each.reason, false)]),
    !shown.length && make("p", {}, "The ontology then gives no believable reason for or against any output."),
    note("This is the ontology's answer. The network has not run again."),
  ];
}
