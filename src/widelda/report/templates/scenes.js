"use strict";
// Scatter plots of samples, drawn by BokehJS. report.js, which follows, gives them their controls.
// Names from the user's file reach the page only as textContent, or as fields that Bokeh escapes.

const EDGE = 32767; // as in interactive.py
const REACH = 1.08; // of the axes; the points lie within ±1
const FLAT = [[1, 0], [0, 1]];
const FADED = 0.07;

const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/** One or two panels that show the same samples, with a legend, in the element of this id. */
class Scene {
  constructor(id, data) {
    Object.assign(this, data);
    this.element = document.getElementById(id);
    this.source = new Bokeh.ColumnDataSource({ name: id });
    this.ranges = [0, 1].map(() => new Bokeh.Range1d({ start: -REACH, end: REACH }));
    this.columns = { name: this.names, about: this.names.map((_, sample) => this.about(sample)) };
    this.move(data.start ?? 0, data.frames?.[0] ?? FLAT);
    this.colourBy(0);
    this.plots = this.panels.map((title, panel) => this.plot(title, panel));

    // A finger cannot hover, so a tap names the sample too.
    this.source.selected.properties.indices.change.connect(() => {
      const named = (sample) => `${this.names[sample]}: ${this.about(sample)}`;
      this.part(".tapped").textContent = [...this.source.selected.indices].slice(0, 3).map(named).join("; ");
    });
    for (const range of this.ranges) range.change.connect(() => this.showZoom());
    this.part(".unzoom").onclick = () => this.unzoom();
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  draw() {
    return Bokeh.Plotting.show(this.plots, this.part(".panels"));
  }

  about(sample) {
    const facts = this.colourings.map(({ name, legend, codes }, k) =>
      (k ? `${name} ` : "") + legend[codes[sample]].name,
    );
    const call = this.colourings[0].legend[this.predicted?.[sample]];
    if (call) facts.push(`predicted ${call.name} (${this.percent[sample]}%)`);
    return facts.join(", ");
  }

  plot(title, panel) {
    const [x_range, y_range] = this.ranges;
    const plot = new Bokeh.Plot({
      title: title ? new Bokeh.Title({ text: title, text_font_size: "14px" }) : null,
      name: `${this.element.id}${panel}`,
      x_range,
      y_range,
      sizing_mode: "stretch_both",
      outline_line_color: "#c9ced4",
      min_border: 4,
      toolbar_location: null, // it would cover samples
    });
    const field = (name) => ({ field: name });
    const place = { x: field(`x${panel}`), y: field(`y${panel}`) };
    const ring = { size: 18, fill_color: null, line_color: "black", line_alpha: field(`ring${panel}`) };
    plot.add_glyph(new Bokeh.Scatter({ ...place, ...ring }), this.source, { nonselection_glyph: null });

    const look = { ...place, marker: field("marker"), size: field("size"), fill_color: field("colour") };
    const shades = { fill_alpha: field("alpha"), line_color: field("edge"), line_alpha: field("alpha") };
    const marked = () => new Bokeh.Scatter({ ...look, line_color: "black", line_width: 3 });
    const glyphs = { hover_glyph: marked(), selection_glyph: marked(), nonselection_glyph: null };
    const renderers = [plot.add_glyph(new Bokeh.Scatter({ ...look, ...shades }), this.source, glyphs)];
    const tooltips = '<b class="sample">@name</b><br>@about';
    plot.add_tools(new Bokeh.HoverTool({ renderers, tooltips, limit: 3 }), new Bokeh.TapTool({ renderers }));
    // Under a finger, a drag must scroll the page.
    if (matchMedia("(pointer: fine)").matches) plot.add_tools(new Bokeh.BoxZoomTool());

    // The units of a projection mean nothing, so an axis has a name and no numbers.
    ["below", "left"].forEach((side, k) => {
      const label = { axis_label: this.axisNames[k], axis_label_text_font_style: "normal" };
      const bare = { axis_line_color: null, ticker: new Bokeh.FixedTicker({ ticks: [] }) };
      plot.add_layout(new Bokeh.LinearAxis({ ...label, ...bare }), side);
    });
    return plot;
  }

  update(changes) {
    this.source.data = { ...Object.assign(this.columns, changes) };
  }

  /** Show one of the views through a frame of axes × 2, scaled to fill the panels. */
  move(view, frame) {
    const points = new Int16Array(bytes(this.points[view]).buffer); // panels × samples × axes
    const columns = {};
    let furthest = 0;
    this.panels.forEach((_, panel) => {
      const [x, y, ring] = ["x", "y", "ring"].map((name) => (columns[name + panel] = []));
      this.names.forEach((_, sample) => {
        const start = (panel * this.names.length + sample) * frame.length;
        const point = Array.from(points.subarray(start, start + frame.length), (v) => (v < -EDGE ? NaN : v));
        [x[sample], y[sample]] = [0, 1].map((k) => point.reduce((sum, v, axis) => sum + v * frame[axis][k], 0));
        ring[sample] = Number(point.some((v, axis) => Math.abs(v) === EDGE && frame[axis].some(Boolean)));
        furthest = Math.max(furthest, Math.abs(x[sample]) || 0, Math.abs(y[sample]) || 0);
      });
    });
    const isRing = (name) => name.startsWith("ring");
    for (const name of Object.keys(columns)) {
      if (!isRing(name)) columns[name] = columns[name].map((value) => value / (furthest || 1));
    }
    this.part(".outliers").hidden = !Object.keys(columns).some((name) => isRing(name) && columns[name].includes(1));
    this.update(columns);
  }

  /** Colour the samples by one of the colourings, and make its legend. */
  colourBy(position) {
    const { legend, codes } = this.colourings[position];
    const entries = codes.map((code) => legend[code]);
    const size = Math.min(9, Math.max(3, 30 / codes.length ** 0.24));
    const controls = new Set(this.controls);
    const picked = new Set();
    const alpha = () => codes.map((code) => (picked.size && !picked.has(code) ? FADED : 0.75));
    this.update({
      colour: entries.map((entry) => entry.colour),
      edge: entries.map((entry, sample) => (controls.has(sample) ? "black" : entry.colour)),
      marker: entries.map((entry) => entry.marker),
      size: entries.map((entry, sample) => entry.size * (controls.has(sample) ? 12 : size)),
      alpha: alpha(),
    });
    const buttons = legend.map(({ name, colour, sign }, code) => {
      const button = Object.assign(document.createElement("button"), { type: "button", ariaPressed: false });
      const key = Object.assign(document.createElement("span"), { textContent: sign, ariaHidden: true });
      key.style.color = colour;
      button.append(key, ` ${name}`);
      button.onclick = () => {
        if (!picked.delete(code)) picked.add(code);
        button.ariaPressed = picked.has(code);
        this.source.selected.indices = [];
        this.update({ alpha: alpha() });
      };
      return button;
    });
    this.part(".legend").replaceChildren(...buttons);
  }

  nameAxes(names) {
    for (const plot of this.plots) [plot.below[0].axis_label, plot.left[0].axis_label] = names;
  }

  showZoom() {
    this.part(".unzoom").hidden = this.ranges.every(({ start, end }) => start === -REACH && end === REACH);
  }

  unzoom() {
    for (const range of this.ranges) range.setv({ start: -REACH, end: REACH });
  }
}
