// Runs in a tab of its own, so that the capture outlives the agent's page. It passes on that page's
// picture and sound through the bindings sendFrame, sendSound and sendEnd.
async ({ width, height, frameRate }) => {
  const stream = await navigator.mediaDevices.getDisplayMedia({
    video: { width, height, frameRate, cursor: "never" },
    audio: { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
  });
  stream.getVideoTracks()[0].onended = () => sendEnd("");
  const base64 = (blob) =>
    new Promise((done) => {
      const reader = new FileReader();
      reader.onload = () => done(reader.result.slice(reader.result.indexOf(",") + 1));
      reader.readAsDataURL(blob);
    });
  const each = async (track, maxBufferSize, use) => {
    for await (const item of new MediaStreamTrackProcessor({ track, maxBufferSize }).readable) await use(item);
  };

  const canvas = new OffscreenCanvas(width, height);
  const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  let last = "";
  each(stream.getVideoTracks()[0], 1, async (frame) => {
    pen.drawImage(frame, 0, 0, width, height);
    frame.close();
    const jpeg = await base64(await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 }));
    if (jpeg !== last) sendFrame((last = jpeg));
  });

  let pieces = [];
  each(stream.getAudioTracks()[0], 1000, async (data) => {
    const { numberOfChannels, numberOfFrames, sampleRate } = data;
    const plane = new Float32Array(numberOfFrames);
    const mono = new Int16Array(numberOfFrames);
    for (let planeIndex = 0; planeIndex < numberOfChannels; planeIndex++) {
      data.copyTo(plane, { planeIndex, format: "f32-planar" });
      for (let i = 0; i < numberOfFrames; i++) {
        mono[i] += (32767 * Math.max(-1, Math.min(1, plane[i]))) / numberOfChannels;
      }
    }
    data.close();
    if (pieces.push(mono) * numberOfFrames >= sampleRate / 10) {
      sendSound(`${sampleRate} ${await base64(new Blob(pieces.splice(0)))}`);
    }
  });
};
