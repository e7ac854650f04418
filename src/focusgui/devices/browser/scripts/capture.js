// Runs in a tab of its own, so that the capture outlives the agent's page. It passes on the sound of the tab
// that Chromium picks by its title, through the binding sendSound.
async (tab) => {
  const controller = new CaptureController();
  const stream = await navigator.mediaDevices.getDisplayMedia({
    video: { width: 16, height: 16, frameRate: 1 }, // it has to be asked for; it would show the cursor
    audio: { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
    controller,
  });
  controller.setFocusBehavior("no-focus-change");
  stream.getVideoTracks()[0].stop();
  const base64 = (blob) =>
    new Promise((done) => {
      const reader = new FileReader();
      reader.onload = () => done(reader.result.slice(reader.result.indexOf(",") + 1));
      reader.readAsDataURL(blob);
    });
  const { readable } = new MediaStreamTrackProcessor({ track: stream.getAudioTracks()[0], maxBufferSize: 1000 });
  (async () => {
    const pieces = [];
    for await (const data of readable) {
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
      if (pieces.push(mono) * numberOfFrames >= sampleRate / 20) {
        sendSound(`${tab} ${sampleRate} ${await base64(new Blob(pieces.splice(0)))}`);
      }
    }
    sendSound(`${tab} 0 `);
  })();
};
