// The last seconds of error, pulses and K, each stretch in its controller's colour.

import { RULE, blank, stroke, write } from "./canvas.js";

const [CONTROLLER, TIME, ERROR, PAN, TILT, K] = [0, 1, 2, 3, 4, 5];
const LEFT = 42, RIGHT = 8, TOP = 8, BOTTOM = 32;

export class Charts {
  constructor(canvases, colours, seconds) {
    Object.assign(this, { canvases, colours, seconds, samples: [] });
  }

  add(samples) {
    const all = this.samples.concat(samples), from = all.at(-1)[TIME] - this.seconds;
    this.samples = all.filter((sample) => sample[TIME] >= from);
  }

  /** Of what is plotted, or null. */
  get rmsError() {
    const errors = this.values([ERROR]);
    return errors.length ? Math.hypot(...errors) / Math.sqrt(errors.length) : null;
  }

  values(columns) {
    return this.samples.flatMap((sample) => columns.map((i) => sample[i])).filter((v) => v !== null);
  }

  draw() {
    if (!this.samples.length) return;
    const { error, pulse, k } = this.canvases, pan = this.samples.at(-1)[PAN];
    this.chart(error, [ERROR], [0, 1]);
    this.chart(pulse, [PAN, TILT], [pan - 10, pan + 10]);
    this.chart(k, [K], [0, 1]);
  }

  /** The vertical axis covers the data and at least the values in `least`. */
  chart(canvas, columns, least) {
    const { pen, width, height } = blank(canvas), values = this.values(columns).concat(least);
    const levels = ticks(Math.min(...values), Math.max(...values));
    const end = Math.max(this.samples.at(-1)[TIME], this.seconds), start = end - this.seconds;
    const x = (time) => LEFT + ((time - start) / this.seconds) * (width - LEFT - RIGHT);
    const y = (value) =>
      TOP + ((levels.at(-1) - value) / (levels.at(-1) - levels[0])) * (height - TOP - BOTTOM);
    for (const level of levels) {
      stroke(pen, [[LEFT, y(level)], [width - RIGHT, y(level)]], RULE);
      write(pen, level, LEFT - 5, y(level) + 4, undefined, "right");
    }
    for (const time of ticks(start, end).filter((time) => time >= start && time <= end)) {
      write(pen, time, x(time), height - BOTTOM + 14, undefined, "center");
    }
    write(pen, "time (s)", (LEFT + width) / 2, height - 3, undefined, "center");
    const names = [...new Set(this.samples.map((sample) => sample[CONTROLLER]))];
    for (const [line, name] of names.entries()) {
      if (columns[0] === ERROR) write(pen, name, LEFT + 14, TOP + 14 * (line + 1), this.colours[name]);
      columns.forEach((column, order) => {
        const points = this.samples.map((sample) =>
          sample[CONTROLLER] === name && sample[column] !== null
            ? [x(sample[TIME]), y(sample[column])]
            : null);
        stroke(pen, points, this.colours[name], 1.5, order ? [4, 3] : []);
      });
    }
  }
}

/** A few round numbers that reach past both ends. */
function ticks(low, high) {
  const rough = (high - low) / 4, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step), count = Math.ceil(high / step) - first + 1;
  return Array.from({ length: count }, (_, i) => +((first + i) * step).toPrecision(10));
}
