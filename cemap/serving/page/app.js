import { ask, request, useToken } from "./api.js";
import { startGame } from "./board.js";
import { byId, fill, make, note, percent, reporting, superseding } from "./dom.js";
import { heatMaps, showExplanation } from "./explanation.js";

const newBundle = superseding();
const newInput = superseding();
let bundles, bundle, latest; // the last gives the input that is shown

async function start() {
  try {
    bundles = await request("");
  } catch (error) {
    if (error.status !== 401) throw error;
    const tried = !byId("login").hidden;
    byId("login").hidden = false;
    byId("token").focus();
    if (tried) throw new Error("The token is wrong.");
    return;
  }
  byId("login").hidden = true;
  byId("main").hidden = byId("choice").hidden = false;
  fill(byId("bundle"), bundles.map(({ name }) => make("option", {}, name)));
  await choose();
}

async function choose() {
  const signal = newBundle();
  bundle = bundles[byId("bundle").selectedIndex];
  const { correct, examples } = bundle.audit;
  const [input] = bundle.inputs;
  fill(byId("audit"), examples && `Its reason is true of ${percent(correct)} of ${examples.toLocaleString("en")} held-out inputs.`);
  clear("Give an input to see why the network answers as it does.");
  latest = null;
  fill(byId("method"), bundle.methods.map((name) => make("option", {}, name)));
  byId("way").hidden = bundle.methods.length < 2;
  byId("typed").hidden = input.kind === "image";
  byId("values").placeholder = shapeOf(input);
  byId("sampled").hidden = true;
  byId("game").hidden = !bundle.game;
  const samples = await ask(bundle, "samples", { signal });
  byId("sampled").hidden = !samples.length;
  fill(byId("samples"), samples.map(sampleButton));
  if (bundle.game) await startGame(bundle, newInput);
}

function shapeOf({ shape, fields }) {
  if (fields) return Object.entries(fields).map(([name, field]) => `${name}: ${shapeOf(field)}`).join("; ");
  return shape ? `an array of shape (${shape.join(", ")})` : "";
}

function sampleButton({ name, preview }, number) {
  const onclick = reporting(() => explain((signal) => ask(bundle, `samples/${number}`, { signal })));
  return make("button", { onclick }, preview.picture ? make("img", { src: preview.picture, alt: name }) : preview.values);
}

function clear(text) {
  fill(byId("summary"), note(text));
  fill(byId("details"));
  return newInput();
}

async function explain(getBody) {
  const signal = clear("Explaining…");
  const method = byId("method").value;
  const again = (query) => ask(bundle, "explain", { body, signal, query: { method, ...query } });
  let body, explanation, preview;
  latest = getBody;
  try {
    body = await getBody(signal);
    [explanation, preview] = await Promise.all([again({ heat_maps: method === "soft_tree" }), ask(bundle, "preview", { body, signal })]);
  } catch (error) {
    if (!signal.aborted) fill(byId("summary"));
    throw error;
  }
  const whyNot = (number) => again({ why_not: bundle.outputs[number] });
  const pictures = showExplanation(bundle, explanation, preview, whyNot, signal);
  byId("summary").scrollIntoView({ block: "nearest" });
  if (!preview.picture || method !== "ontology") return;
  try {
    const { heat_maps } = await again({ heat_maps: true });
    pictures.append(...heatMaps(explanation, heat_maps, preview.picture));
  } catch (error) {
    if (error.status !== 400) throw error; // not every network has feature maps
  }
}

function onFiles(event, files) {
  if (!bundle || !files.length) return;
  event.preventDefault();
  const [file] = files;
  byId("file").value = ""; // so that the same file can be chosen again
  return explain(() => file);
}

function onSubmit(id, work) {
  byId(id).onsubmit = reporting((event) => {
    event.preventDefault();
    return work();
  });
}

onSubmit("login", () => {
  useToken(byId("token").value.trim());
  return start();
});
onSubmit("typed", () => explain(() => new Blob([byId("values").value])));
byId("bundle").onchange = reporting(choose);
byId("method").onchange = reporting(() => latest && explain(latest));
byId("file").onchange = reporting((event) => onFiles(event, event.target.files));
document.ondrop = reporting((event) => onFiles(event, event.dataTransfer.files));
document.addEventListener("paste", reporting((event) => onFiles(event, event.clipboardData.files)));
document.ondragover = (event) => event.preventDefault();
reporting(start)();
