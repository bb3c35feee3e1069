// Figures and a bundle's names, as people read them. The service sends the English, in the bundle's `glossary`.

export const METHODS = {
  ontology: { name: "Concepts and rules" },
  soft_tree: { name: "Soft tree", meaning: "A small tree of weighted tests, trained to imitate the network." },
  grey_box: { name: "Grey box", meaning: "A small tree or linear model, trained on any true labels and on a larger model's answers." },
  action_influence: { name: "Causal chains", meaning: "A learned model of how each action changes the state." },
};

const list = new Intl.ListFormat("en-GB");

export const listed = (items) => list.format(items);
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

// Rounding never makes a probability look certain.
export const chance = (p) => (p >= 0.995 ? ">99%" : p < 0.005 ? "<1%" : `${Math.round(100 * p)}%`);

const side = (term, holds) => (holds ? term.affirmed : term.denied);
export const said = ({ glossary }, { concept, holds = true }) => side(glossary.concepts[concept], holds);
export const title = ({ glossary }, { concept, holds = true }) => side(glossary.outputs[concept], holds);

export const isAgent = ({ glossary }) => glossary.kind === "action";
export const score = ({ glossary }, value) => (glossary.measure === "probability" ? chance(value) : value.toFixed(3));
