"use strict";
// Names from the user's file reach the page only as textContent, or as fields that Bokeh escapes.
(() => {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data").textContent);
  const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const EDGE = 32767;
  const FRAMES_A_SECOND = 14;
  const FLAT = [[1, 0], [0, 1]];
  const narrow = matchMedia("screen and (max-width: 680px)");

  /** Training and held-out points, as 2 × samples × axes in one flat array. */
  function unpack(text) {
    const whole = new Int16Array(bytes(text).buffer);
    return Float32Array.from(whole, (value) => (value < -EDGE ? NaN : value / EDGE));
  }

  /** Both panels' columns, for the points seen through a frame of axes × 2. */
  function project(points, frame) {
    const n = points.length / 2 / frame.length;
    const columns = {};
    for (const panel of [0, 1]) {
      ["x", "y"].forEach((name, side) => {
        const column = (columns[name + panel] = new Float32Array(n));
        for (let sample = 0; sample < n; sample++) {
          const start = (panel * n + sample) * frame.length;
          frame.forEach((weights, axis) => (column[sample] += points[start + axis] * weights[side]));
        }
      });
    }
    return columns;
  }

  /** The columns, all scaled alike so that the furthest point is at the edge. */
  function filled(columns) {
    const all = Object.values(columns);
    const reach = Math.max(...all.map((c) => c.reduce((far, x) => Math.max(far, Math.abs(x) || 0), 0)));
    for (const column of all) column.forEach((x, i) => (column[i] = x / (reach || 1)));
    return columns;
  }

  /** Embed a scene's two plots. The result has them, and ways to change the points. */
  async function embed(id) {
    const samples = data.scenes[id].plots;
    const views = await Bokeh.embed.embed_item(samples.item, byId(id).querySelector(".pair"));
    const pair = views.roots[0].model;
    const source = pair.document.get_model_by_name("points");
    const panels = pair.children.map(([plot]) => plot);
    const arrange = () => {
      pair.children = panels.map((plot, k) => (narrow.matches ? [plot, k, 0] : [plot, 0, k]));
    };
    narrow.addEventListener("change", arrange);
    if (narrow.matches) arrange();

    const classes = samples.code.map((code) => data.legend.at(code));
    const size = Math.min(9, Math.max(3, 30 / classes.length ** 0.24));
    const shades = (picked) => {
      const alpha = classes.map(({ code }) => (picked.size && !picked.has(code) ? 0.06 : 0.75));
      return { alpha, edge: alpha.map((value, i) => (classes[i].code < 0 ? value : 0)) };
    };
    const columns = {
      name: samples.name,
      label: classes.map((entry) => entry.name),
      call: samples.predicted.map((k, i) =>
        k < 0 ? "nothing" : `${data.legend[k].name} (${samples.percent[i]}%)`,
      ),
      colour: classes.map((entry) => entry.colour),
      marker: classes.map((entry) => entry.marker),
      size: classes.map((entry) => entry.size * size),
      ...shades(new Set()),
    };
    // A finger cannot hover, so a tap names the sample too.
    source.selected.properties.indices.change.connect(() => {
      const named = (i) => `${columns.name[i]}: ${columns.label[i]}, predicted ${columns.call[i]}`;
      const first = [...source.selected.indices].slice(0, 3);
      byId(id).querySelector(".tapped").textContent = first.map(named).join("; ");
    });
    const update = (changes) => (source.data = { ...Object.assign(columns, changes) });
    return { panels, update, pick: (picked) => update(shades(picked)) };
  }

  function startTour({ panels, update }) {
    const { points: packed, frames } = data.scenes.view;
    const points = unpack(packed);
    update(project(points, frames[0]));
    if (!byId("play")) return;
    const axes = panels.flatMap((plot) => [...plot.below, ...plot.left]);
    const names = axes.map((axis) => axis.axis_label);
    const last = frames.length - 1;
    let time = 0; // in frames; the tour runs to its end and back
    let request = null;

    function show() {
      const at = last - Math.abs((time % (2 * last)) - last);
      const [from, to] = [frames[Math.floor(at)], frames[Math.ceil(at)]];
      const frame = from.map((row, axis) => row.map((w, k) => w + (at % 1) * (to[axis][k] - w)));
      update(filled(project(points, frame)));
      axes.forEach((axis, k) => (axis.axis_label = time ? `Tour axis ${(k % 2) + 1}` : names[k]));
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
      show();
    };
  }

  function startSlider({ update }) {
    const { points, captions } = data.scenes.path;
    const slider = byId("penalty");
    slider.oninput = () => {
      update(project(unpack(points[slider.value]), FLAT));
      byId("caption").textContent = slider.ariaValueText = captions[slider.value];
    };
    slider.oninput();
  }

  function startLegend(scenes) {
    const picked = new Set();
    for (const button of document.querySelectorAll(".legend button")) {
      button.onclick = () => {
        const code = Number(button.dataset.code);
        if (!picked.delete(code)) picked.add(code);
        button.ariaPressed = picked.has(code);
        scenes.forEach((scene) => scene.pick(picked));
      };
    }
  }

  async function startSearch() {
    const packed = new Blob([bytes(data.features)]).stream();
    const columns = await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
    const names = columns[0].map((name) => name.toLowerCase());
    const body = byId("feature-table").tBodies[0];
    const fewest = body.rows.length;
    let most = fewest;

    function show() {
      const query = byId("search").value.trim().toLowerCase();
      const found = [...names.keys()].filter((rank) => names[rank].includes(query));
      found.sort((a, b) => (names[b] === query) - (names[a] === query));
      body.replaceChildren();
      for (const rank of found.slice(0, most)) {
        const row = body.insertRow();
        const cells = [rank + 1, ...columns.map((column) => column[rank])];
        row.className = cells.pop();
        for (const text of cells) row.insertCell().textContent = text;
      }
      byId("more").disabled = most >= found.length;
      byId("matches").textContent = found.length
        ? `Showing ${body.rows.length} of ${found.length.toLocaleString("en")}`
        : "No feature matches";
    }
    byId("search").oninput = () => {
      most = fewest;
      show();
    };
    byId("more").onclick = () => {
      most += 50;
      show();
    };
    show();
  }

  async function start() {
    document.body.classList.add("scripted");
    Bokeh.logger.set_level("warn");
    if (data.features) await startSearch();
    const scenes = [await embed("view")];
    startTour(scenes[0]);
    if (data.scenes.path) {
      scenes.push(await embed("path"));
      startSlider(scenes[1]);
    }
    startLegend(scenes);
    document.body.classList.add("ready");
  }

  start().catch((error) => {
    document.body.classList.remove("scripted"); // the still picture and the table remain
    throw error;
  });
})();
