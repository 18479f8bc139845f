// What the three kinds of drawing share.

export const INK = "#57606a", RULE = "#e1e6eb";

/** Clears a canvas, sizes it to its place on the page, and returns its context in CSS pixels. */
export function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, ratio = devicePixelRatio;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "12px system-ui, sans-serif";
  return { pen, width, height };
}

/** A line through [x, y] points. A null lifts the pen. */
export function stroke(pen, points, colour, width = 1, dashes = []) {
  pen.beginPath();
  points.forEach((point, i) => point && (points[i - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
  pen.stroke();
}

export function write(pen, text, x, y, colour = INK, textAlign = "left") {
  Object.assign(pen, { fillStyle: colour, textAlign }).fillText(text, x, y);
}
