// Unpacks the result, and builds its page. The files of this folder are joined in the order of their names, so none
// may use another's constants or classes before main() runs.

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const apply = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    fill(element, dark ? "Light theme" : "Dark theme");
    document.dispatchEvent(new Event("themechange"));
  };
  const element = button("", () => apply(root.dataset.theme !== "dark"), {id: "theme"});
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return element;
}

function listSections() {
  const links = document.querySelector("nav .links");
  const link = (each) => h("a", {href: `#${each.id}`}, each.getAttribute("aria-label"));
  if (links) fill(links, Array.from(document.querySelectorAll("main section"), link));
}

async function main() {
  const plain = document.getElementById("plain");
  const theme = themeButton();
  plain.hidden = true;
  try {
    const {kind, result, view} = JSON.parse(new TextDecoder().decode(await unpack(document.getElementById("result"))));
    const build = {report: reportPage, overview: overviewPage, binary: binaryPage, capsule: capsulePage,
                   advice: advicePage, doctor: doctorPage, bisect: bisectPage, sweep: sweepPage, gate: gatePage}[kind];
    const content = h("main", await build(result, view));
    document.body.prepend(h("nav", h("div", h("b.brand", "cuwhy"), h("span.links"), theme)), content);
    listSections();
    document.getElementById(location.hash.slice(1))?.scrollIntoView();
    document.body.dataset.state = "ready";
  } catch (error) {
    plain.hidden = false;
    document.body.dataset.state = "failed";
    throw error;
  }
}
