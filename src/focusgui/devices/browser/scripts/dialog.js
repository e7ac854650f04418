// Draws a dialog over the page's last frame, since Chromium shows its own outside the page.
// Returns the picture, and the boxes of the buttons that accept and dismiss it.
async ({ jpeg, size, kind, message, value }) => {
  const behind = jpeg && (await createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (c) => c.charCodeAt())])));
  const canvas = Object.assign(document.createElement("canvas"), { width: size[0], height: size[1] });
  const pen = canvas.getContext("2d");
  const width = Math.min(440, canvas.width - 20);
  const [left, top] = [(canvas.width - width) / 2, 10];
  pen.font = "16px sans-serif";
  const lines = [""];
  const text = kind === "beforeunload" ? "Leave this page? Changes may not be saved." : message.slice(0, 2000);
  for (const { segment } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)) {
    if (segment.includes("\n")) lines.push("");
    else if (pen.measureText(lines.at(-1) + segment).width > width - 40) lines.push(segment.trimStart());
    else lines[lines.length - 1] += segment;
  }
  lines.splice(Math.max(1, (canvas.height - 160) / 22));
  const below = top + 26 + 22 * lines.length + (kind === "prompt" ? 46 : 0);
  const paint = ([x, y, right, bottom], fill, ink, words = "", middle = true) => {
    pen.fillStyle = fill;
    pen.fillRect(x, y, right - x, bottom - y);
    Object.assign(pen, { fillStyle: ink, textAlign: middle ? "center" : "left", textBaseline: "middle" });
    pen.fillText(words, middle ? (x + right) / 2 : x + 8, (y + bottom) / 2, right - x - 16);
  };
  behind ? pen.drawImage(behind, 0, 0) : paint([0, 0, ...size], "#fff");
  paint([0, 0, canvas.width, canvas.height], "#0006");
  paint([left, top, left + width, below + 56], "#fff");
  lines.forEach((line, row) =>
    paint([left + 12, top + 16 + 22 * row, left + width - 4, top + 38 + 22 * row], "#fff", "#111", line, false),
  );
  if (kind === "prompt") paint([left + 20, below - 46, left + width - 20, below - 12], "#eee", "#111", value, false);
  const button = (place) => [left + width - 100 * place, below, left + width - 100 * place + 84, below + 38];
  const [accept, dismiss] = [button(1), kind === "alert" ? null : button(2)];
  paint(accept, "#0b57d0", "#fff", "OK");
  if (dismiss) paint(dismiss, "#d3e3fd", "#041e49", "Cancel");
  return { jpeg: canvas.toDataURL("image/jpeg", 0.92).split(",")[1], accept, dismiss };
};
