// The report's controls. This follows scenes.js in one script.

const byId = (id) => document.getElementById(id);
const FRAMES_A_SECOND = 14;
const MORE_ROWS = 50;

function startColourChoice(scene) {
  for (const choice of scene.element.querySelectorAll("input[name=colouring]")) {
    choice.onchange = () => scene.colourBy(Number(choice.value));
    if (choice.checked) choice.onchange();
  }
}

function startTour(scene) {
  const { frames } = scene;
  const last = frames.length - 1;
  if (!last) return;
  let time = 0; // in frames; the tour runs to its end and back
  let request = null;

  function show() {
    const at = last - Math.abs((time % (2 * last)) - last);
    const [from, to] = [frames[Math.floor(at)], frames[Math.ceil(at)]];
    scene.move(0, from.map((row, axis) => row.map((w, k) => w + (at % 1) * (to[axis][k] - w))));
    scene.nameAxes(time ? ["Tour axis 1", "Tour axis 2"] : scene.axisNames);
    byId("rewind").disabled = !time;
  }
  function play(before) {
    byId("play").textContent = "Pause tour";
    request = requestAnimationFrame((now) => {
      time += (Math.min(Math.max(now - before, 0), 200) / 1000) * FRAMES_A_SECOND;
      show();
      play(now);
    });
  }
  function pause() {
    cancelAnimationFrame(request);
    request = null;
    byId("play").textContent = "Play tour";
  }
  byId("play").onclick = () => (request === null ? play(performance.now()) : pause());
  byId("rewind").onclick = () => {
    pause();
    time = 0;
    scene.unzoom();
    show();
  };
}

function startSlider(scene) {
  const slider = byId("penalty");
  slider.oninput = () => {
    scene.move(slider.value, FLAT);
    byId("caption").textContent = slider.ariaValueText = scene.captions[slider.value];
  };
  slider.oninput();
}

/** The page's own first rows stay as they are, for paper. Results go in a second body. */
async function startSearch(packed) {
  const stream = new Blob([bytes(packed)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const [names, annotations, numbers, shades, ...columns] = await new Response(stream).json();
  const texts = names.map((name, rank) => `${name}\n${annotations[rank]}\n${numbers[rank]}`.toLowerCase());
  const [first, results] = byId("feature-table").tBodies;
  let most = first.rows.length;

  function rowFor(rank, query) {
    const row = first.rows[0].cloneNode(true);
    const [name, ...cells] = row.cells;
    row.className = shades[rank];
    name.firstElementChild.textContent = names[rank];
    const isByNumber = query && numbers[rank].toLowerCase().includes(query);
    name.lastElementChild.textContent = annotations[rank] + (isByNumber ? ` · ${numbers[rank]}` : "");
    cells.forEach((cell, k) => (cell.textContent = columns[k][rank]));
    return row;
  }
  function show() {
    const query = byId("search").value.trim().toLowerCase();
    const isWord = (rank) => texts[rank].split(/[\s;,]+/).includes(query);
    const found = [...texts.keys()].filter((rank) => texts[rank].includes(query));
    const ordered = query ? [...found.filter(isWord), ...found.filter((rank) => !isWord(rank))] : found;
    results.replaceChildren(...ordered.slice(0, most).map((rank) => rowFor(rank, query)));
    byId("more").disabled = most >= found.length;
    byId("matches").textContent = found.length
      ? `Showing ${results.rows.length} of ${found.length.toLocaleString("en")}`
      : "No feature matches";
  }
  byId("search").oninput = () => {
    most = byId("search").value ? Math.max(first.rows.length, 10) : first.rows.length;
    show();
  };
  byId("more").onclick = () => {
    most += MORE_ROWS;
    show();
  };
  show();
}

/** A link holds no second copy of its picture until now, which keeps the file small. */
function startSaving() {
  for (const link of document.querySelectorAll("a[download]")) {
    link.href = byId(link.download).src;
  }
}

async function start() {
  const data = JSON.parse(byId("data").textContent);
  const controls = { components: startColourChoice, view: startTour, path: startSlider };
  document.body.classList.add("scripted");
  Bokeh.logger.set_level("warn");
  startSaving();
  if (data.features) await startSearch(data.features);
  for (const [id, points] of Object.entries(data.scenes)) {
    const show = async () => {
      const scene = new Scene(id, points);
      await scene.draw();
      controls[id](scene);
      scene.element.classList.add("drawn");
    };
    const closed = byId(id).closest("details:not([open])");
    if (closed) closed.addEventListener("toggle", show, { once: true });
    else await show();
  }
  document.body.classList.add("ready");
}

start().catch((error) => {
  document.body.classList.remove("scripted"); // the still pictures and the first rows remain
  throw error;
});
