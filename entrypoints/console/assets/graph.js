// Lays out each prerequisite graph with dagre. Without this file, it is a list that says what each template follows.
const SVG = "http://www.w3.org/2000/svg";

function layOut(frame) {
  frame.classList.add("drawn");
  const boxes = [...frame.querySelectorAll("[data-id]")];
  // With one height, every box of a rank fills the same band, and a link only ever crosses a band straight down.
  const width = boxes[0].offsetWidth;
  const height = Math.max(...boxes.map((box) => box.offsetHeight));
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ nodesep: 18, edgesep: 14, ranksep: 44, marginx: 4, marginy: 4 });
  const node = (id) => `:${id}`;
  for (const box of boxes) graph.setNode(node(box.dataset.id), { width, height });
  for (const box of boxes) {
    for (const { dataset: link } of box.querySelectorAll("[data-before]")) {
      graph.setEdge(node(link.before), node(box.dataset.id), { kind: link.kind }, link.kind);
    }
  }
  dagre.layout(graph);

  const svg = frame.querySelector("svg");
  for (const side of ["width", "height"]) svg.setAttribute(side, graph.graph()[side]);
  for (const box of boxes) {
    const { x, y } = graph.node(node(box.dataset.id));
    Object.assign(box.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px`, height: `${height}px` });
  }
  const paths = [];
  for (const edge of graph.edges()) {
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    path.setAttribute("class", `link ${graph.edge(edge).kind}`);
    path.setAttribute("d", route(graph, edge, width, height));
    paths.push([path, edge]);
  }
  // Pointing at a box, or tabbing to it, picks out its links.
  for (const type of ["mouseover", "focusin"]) {
    frame.addEventListener(type, ({ target }) => {
      const id = node(target.closest("[data-id]")?.dataset.id ?? "");
      for (const [path, edge] of paths) path.classList.toggle("lit", id === edge.v || id === edge.w);
    });
  }
  const focus = frame.querySelector(".marked") ?? boxes[0];
  const view = frame.parentElement;
  const centre = () =>
    view.scrollTo(
      focus.offsetLeft + (width - view.clientWidth) / 2,
      focus.offsetTop + (height - view.clientHeight) / 2,
    );
  new ResizeObserver(centre).observe(view);
}

// dagre's points alternate between the gaps and the ranks. Curving only in the gaps keeps a link clear of every box.
function route(graph, edge, width, height) {
  const [start, end] = [edge.v, edge.w].map((id) => graph.node(id));
  const half = (Math.sign(end.y - start.y) * height) / 2;
  const points = graph.edge(edge).points;
  const ranks = points.slice(1, -1).filter((_, at) => at % 2);
  // Links that share a box meet it at different places.
  const port = (box, toward) => box.x + width * 0.4 * Math.tanh((toward.x - box.x) / (2 * width));
  let [x, y] = [port(start, points[1]), start.y + half];
  let path = `M${x} ${y}`;
  const curveTo = (toX, toY) => (path += `C${x} ${(y + toY) / 2} ${toX} ${(y + toY) / 2} ${toX} ${toY}`);
  for (const point of ranks) {
    curveTo(point.x, point.y - half);
    [x, y] = [point.x, point.y + half];
    path += `V${y}`;
  }
  curveTo(port(end, points.at(-2)), end.y - half - 8 * Math.sign(half));
  return `${path}V${end.y - half}`;
}

htmx.onLoad((part) => part.querySelectorAll(".graph:not(.drawn)").forEach(layOut));
