// The audit that is stored in a bundle: how often its reasons are true, beside the controls.

import { bar, callout, make, note } from "./dom.js";
import { count, percent } from "./words.js";

const CONTROLS = { output_only: "Control: from the output alone", untrained: "Control: an untrained network" };

export function audit({ methods, audit: { correct, examples, controls, summary, labels_by } }) {
  if (!examples) return null;
  const row = (name, share) => make("li", {}, make("span", {}, name), make("b", {}, percent(share)), bar(share));
  const rivals = Object.entries(CONTROLS).filter(([key]) => controls?.[key] != null);
  return [
    make("h2", {}, "Can its reasons be trusted?"),
    labels_by && callout("doubt", `The audit's inputs were model-labelled, by ${labels_by.replace(/^model:/, "")}. “True” here means that this model agrees.`),
    note(`The share of ${count(examples)} held-out inputs that get a true reason${methods.length > 1 ? " from concepts and rules" : ""}:`),
    make("ul", { className: "shares" }, row("This bundle", correct), rivals.map(([key, name]) => row(name, controls[key]))),
    summary && make("p", {}, summary),
  ];
}
