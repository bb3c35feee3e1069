import { byId, fill, make, note, reporting, superseding } from "./dom.js";
import { observations } from "./observations.js";
import { conflicts, fact, proof } from "./proof.js";

const reasonOf = (each) => (each.verdict === "contradicted" ? each.opposing : each.justifications)[0];

// `whyNot` explains the same input against the output of that number. Returns the element that holds the pictures.
export function showExplanation(bundle, explanation, preview, whyNot, signal) {
  const { output, verdict, change, complete, evidence } = explanation;
  const reason = verdict && reasonOf(explanation); // a surrogate gives no verdict
  const picture = preview.picture && figure(preview.picture, "What the network sees");
  const pictures = make("div", { className: "pictures" }, picture || note(preview.values));
  fill(
    byId("summary"),
    make("h2", { id: "output" }, fact(output)),
    note(
      verdict && make("span", { id: "verdict", className: verdict }, verdict),
      reason && ` Belief ${reason.belief.toFixed(2)}.`,
      ` The network's score for ${output.concept} is ${output.score.toFixed(2)}.`,
    ),
    make("p", { id: "reason" }, explanation.text),
  );
  fill(
    byId("details"),
    pictures,
    evidence.picture && make("div", { className: "tree", tabIndex: 0 }, make("img", { src: evidence.picture, alt: "The soft tree" })),
    change && make("p", {}, change.text),
    conflicts(explanation.conflicts ?? []),
    complete === false && note("The reasoner left some axioms out, so a reason may have been missed."),
    reason && proof(reason),
    bundle.outputs.length > 1 && contrast(bundle, output, whyNot),
    verdict && observations(bundle, explanation.observations, reason, signal),
  );
  return pictures;
}

function contrast(bundle, output, whyNot) {
  const answer = make("p", { id: "contrast", role: "status" });
  const latest = superseding();
  const onchange = reporting(async ({ target: { value } }) => {
    const signal = latest();
    fill(answer);
    const explanation = value && (await whyNot(Number(value)));
    if (explanation && !signal.aborted) fill(answer, explanation.contrast.text);
  });
  const others = bundle.outputs.map((name, value) => name !== output.concept && make("option", { value }, name));
  const choice = make("select", { onchange }, make("option", { value: "" }, "…"), others);
  return make("section", {}, make("label", {}, "Why not ", choice), answer);
}

// A denied concept is nowhere, so it has no picture.
export const heatMaps = (explanation, maps, picture) =>
  (reasonOf(explanation)?.observations ?? [])
    .filter(({ concept, holds }) => holds && Object.hasOwn(maps, concept))
    .map(({ concept }) => figure(picture, `Where it sees ${concept}`, veil(maps[concept])));

function figure(src, caption, cover) {
  const frame = make("div", {}, make("img", { src, alt: caption }), cover);
  return make("figure", {}, frame, make("figcaption", { className: "note", ariaHidden: "true" }, caption));
}

// Dark where the map is cold, and a clear yellow where it is hot.
function veil(rows) {
  const canvas = make("canvas", { width: rows[0].length, height: rows.length });
  const pixels = rows.flat().flatMap((heat) => [255 * heat, 210 * heat, 31 * heat, 175 - 65 * heat]);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), canvas.width), 0, 0);
  return canvas;
}
