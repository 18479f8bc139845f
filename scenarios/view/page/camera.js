// The camera's view with its marks, and the clicks and boxes that choose a subject.

import { blank, stroke, write } from "./canvas.js";

const GREEN = "#3ce65a", RED = "#ff3c3c", BLUE = "#4696ff";
const LONGEST_CLICK_PX = 6;

export class CameraView {
  /** `select` gets a point or a box, in shares of the frame. */
  constructor(canvas, camera, select) {
    Object.assign(this, { canvas, camera });
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || !this.picture) return;
      canvas.setPointerCapture(event.pointerId);
      this.drag = [this.shares(event), this.shares(event)];
    };
    canvas.onpointermove = (event) => {
      if (!this.drag) return;
      this.drag[1] = this.shares(event);
      this.draw();
    };
    canvas.onpointerup = () => {
      if (!this.drag) return;
      const [from, to] = this.drag.map((shares) => this.place(shares));
      const click = Math.hypot(to[0] - from[0], to[1] - from[1]) <= LONGEST_CLICK_PX;
      select(click ? this.drag[0] : this.drag.flat());
      canvas.onpointercancel();
    };
    canvas.onpointercancel = () => {
      this.drag = null;
      this.draw();
    };
  }

  show(picture, subject) {
    this.picture?.close();
    Object.assign(this, { picture, subject });
  }

  /** The frame's left, top, width and height, as large as fits in the canvas. */
  get frame() {
    const { clientWidth, clientHeight } = this.canvas, { width_px, height_px } = this.camera;
    const scale = Math.min(clientWidth / width_px, clientHeight / height_px);
    const width = scale * width_px, height = scale * height_px;
    return [(clientWidth - width) / 2, (clientHeight - height) / 2, width, height];
  }

  shares({ offsetX, offsetY }) {
    const [left, top, width, height] = this.frame;
    const shares = [(offsetX - left) / width, (offsetY - top) / height];
    return shares.map((share) => Math.min(Math.max(share, 0), 1));
  }

  place([across, down]) {
    const [left, top, width, height] = this.frame;
    return [left + across * width, top + down * height];
  }

  draw() {
    if (!this.picture) return;
    const { pen } = blank(this.canvas), [x, y] = this.place([0.5, 0.5]);
    const outline = ([x1, y1], [x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2], [x1, y1]];
    pen.drawImage(this.picture, ...this.frame);
    stroke(pen, [[x - 14, y], [x + 14, y], null, [x, y - 14], [x, y + 14]], BLUE, 1.5);
    if (this.subject) {
      const { box_px, aim_offset_px, label, confidence } = this.subject, { width_px, height_px } = this.camera;
      const [from, to] = [0, 2].map((i) => this.place([box_px[i] / width_px, box_px[i + 1] / height_px]));
      stroke(pen, outline(from, to), GREEN, 1.5);
      pen.fillStyle = RED;
      const aim = this.place([width_px, height_px].map((side, i) => ((box_px[i] + box_px[i + 2]) / 2 + aim_offset_px[i]) / side));
      pen.fillRect(aim[0] - 1.5, aim[1] - 1.5, 3, 3);
      const caption = `${label} ${confidence.toFixed(2)}`;
      pen.fillStyle = "#000a";
      pen.fillRect(from[0] - 1, from[1] - 21, pen.measureText(caption).width + 6, 16);
      write(pen, caption, from[0] + 2, from[1] - 9, "#fff");
    }
    if (this.drag) stroke(pen, outline(...this.drag.map((at) => this.place(at))), "#fff", 1.5, [5, 3]);
  }
}
