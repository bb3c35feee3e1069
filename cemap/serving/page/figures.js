// An explanation's verdict and figures, each with what it means.

import { make } from "./dom.js";
import { METHODS, chance, count, isAgent, percent, score } from "./words.js";

const VERDICTS = {
  justified: { tone: "good", name: "Justified", meaning: "By the rules, what it saw implies this output." },
  unsupported: { tone: "doubt", name: "Unsupported", meaning: "Nothing that it clearly saw implies this output." },
  contradicted: { tone: "bad", name: "Contradicted", meaning: "By the rules, what it saw implies another output." },
};
const ALSO_BEST = { tone: "calm", name: "Also a best move", meaning: "The rules prefer another move, but this one is as good in perfect play." };
const AGREES = { tone: "good", name: "Agrees", meaning: "This simpler model gives the network's output too." };
const DISAGREES = { tone: "bad", name: "Disagrees", meaning: "This simpler model gives another output, so it does not explain this one." };

function verdictOf({ verdict, decision, agrees }) {
  if (!verdict) return agrees == null ? null : agrees ? AGREES : DISAGREES;
  return verdict === "contradicted" && decision?.right ? ALSO_BEST : VERDICTS[verdict];
}

export function verdictBadge(explanation) {
  const verdict = verdictOf(explanation);
  return verdict && make("span", { id: "verdict", className: `badge ${verdict.tone}` }, verdict.name);
}

export function figures({ bundle, explanation, reason }) {
  const { output, method } = explanation;
  const verdict = verdictOf(explanation);
  const rows = [
    verdict && [verdict.name, verdict.meaning],
    METHODS[method].meaning && [METHODS[method].name, METHODS[method].meaning],
    reason && [`Belief ${chance(reason.belief)}`, `The chance that every fact in the reason${explanation.verdict === "contradicted" ? " against it" : ""} is true.`],
    reason?.rules.length > 0 && precision(reason),
    bundle.glossary.measure === "probability"
      ? [`Score ${chance(output.holds ? output.score : 1 - output.score)}`, `The ${isAgent(bundle) ? "agent" : "network"}'s own probability for this output.`]
      : [`Q-value ${score(bundle, output.score)}`, "The reward that the agent expects after this action."],
  ];
  const tile = ([name, meaning]) => make("div", {}, make("dt", {}, name), make("dd", {}, meaning));
  return make("dl", { id: "figures" }, rows.filter(Boolean).map(tile));
}

function precision({ precision, support, rules }) {
  const rule = rules.some(({ source }) => source === "learned") ? "learned rule" : "soft rule";
  if (precision == null) return ["Precision unknown", `No held-out input met this ${rule}.`];
  const inputs = support ? `${count(support)} held-out inputs` : "held-out inputs";
  return [`Precision ${percent(precision)}`, `Of ${inputs} that meet this ${rule}, the share with this output.`];
}
