// One explanation: the answer with its reason, and the cards below it.

import { bar, byId, callout, card, fill, make, note, slot } from "./dom.js";
import { figures, verdictBadge } from "./figures.js";
import { flips } from "./flips.js";
import { conflicts, proof } from "./proof.js";
import { seen } from "./seen.js";
import { capitalised, isAgent, said, score, title } from "./words.js";

const showAnswer = slot(byId("answer"));

// `work` gives null, or the `bundle`, its `explanation`, the input's `preview`, and `again`, which explains the same
// input with other options. The requests of the explanation that was shown before end here.
export function showResult(work, waiting) {
  fill(byId("details"));
  return showAnswer(async (signal) => {
    const result = await work(signal);
    signal.throwIfAborted();
    if (!result) return note("The network's answer will be here, with the reason for it.");
    const { verdict, justifications, opposing } = result.explanation;
    const reason = verdict && (verdict === "contradicted" ? opposing : justifications)[0]; // a surrogate has no verdict
    const shown = { ...result, reason, signal };
    fill(byId("details"), details(shown));
    return answer(shown);
  }, waiting);
}

function answer(shown) {
  const { bundle, explanation, inGame } = shown;
  const evidence = [seen(shown), bundle.outputs.length > 1 && contrast(shown)];
  return [
    make("p", { className: "eyebrow" }, isAgent(bundle) ? "The agent chose" : "The network says"),
    make("div", { className: "headline" }, make("h2", { id: "output" }, title(bundle, explanation.output)), verdictBadge(explanation)),
    make("p", { id: "reason" }, explanation.text),
    explanation.warnings?.map((warning) => callout("doubt", make("b", {}, "Warning. "), warning)),
    explanation.complete === false && callout("doubt", "The reasoner left some axioms out, so a reason may have been missed."),
    inGame ? evidence.toReversed() : evidence, // "Why not" stays near the board
    figures(shown),
  ];
}

// Where the network says yes or no to each output, another one may hold too, so that one is explained in its own right.
function contrast({ bundle, explanation, again, signal }) {
  const exclusive = bundle.glossary.kind !== "multilabel";
  const text = make("div", { id: "contrast", role: "status" });
  const show = slot(text, signal);
  const about = async (name, signal) =>
    (exclusive ? (await again({ why_not: name }, signal)).contrast : await again({ output: name }, signal)).text;
  const onchange = ({ target: { value } }) => show((signal) => value && about(value, signal), "Asking…");
  const others = bundle.outputs.filter((name) => name !== explanation.output.concept);
  const options = others.map((value) => make("option", { value }, title(bundle, { concept: value })));
  const choice = make("select", { onchange }, make("option", { value: "" }, "Choose…"), options);
  return make("div", { className: "contrast" }, make("label", {}, exclusive ? "Why not " : "What about ", choice), text);
}

function details(shown) {
  const { bundle, explanation, reason } = shown;
  if (!explanation.verdict) return null;
  const { change, decision } = explanation;
  const reasoning = [
    explanation.verdict === "contradicted" && note("This is the reason against the output."),
    explanation.verdict === "unsupported" && reason && note("This is the best reason for the output, and it is too doubtful to count."),
    reason && proof(bundle, reason),
    effects(bundle, reason?.observations ?? []),
    change && [make("h3", {}, "What would give another output"), make("p", {}, change.text)],
    conflicts(bundle, explanation.conflicts),
  ].flat().filter(Boolean);
  return [reasoning.length > 0 && card("The reasoning", reasoning), flips(shown), decision && ratings(bundle, decision.scores)];
}

function effects(bundle, claims) {
  const known = claims.filter(({ effect }) => effect != null).toSorted((a, b) => b.effect - a.effect);
  const isProbability = bundle.glossary.measure === "probability";
  const amount = (size) => (isProbability ? `${Math.round(100 * size)} points` : size.toFixed(3));
  const change = (effect) => (Math.abs(effect) < 0.015 ? "barely moves" : `${effect > 0 ? "falls" : "rises"} ${amount(Math.abs(effect))}`);
  return (
    known.length > 0 && [
      make("h3", {}, "Does the network rely on it?"),
      note(`How the output's ${bundle.glossary.measure} is expected to change, were each observation reversed.`),
      bars(known.map((each) => [capitalised(said(bundle, each)), each.effect, change(each.effect)]), "effects"),
    ]
  );
}

function ratings(bundle, scores) {
  const values = Object.values(scores);
  const [least, most] = bundle.glossary.measure === "probability" ? [0, 1] : [Math.min(0, ...values), Math.max(...values)];
  const rows = Object.entries(scores).map(([concept, value]) => [title(bundle, { concept }), (value - least) / (most - least || 1), score(bundle, value)]);
  return card("How it rated each action", note(`The ${bundle.glossary.measure} of each action that was allowed.`), bars(rows, "ratings"));
}

const bars = (rows, id) =>
  make("ul", { id, className: "bars" }, rows.map(([name, share, value]) => make("li", {}, make("span", {}, name), bar(share), make("span", {}, value))));
