// Gradio's loading screen leaves its stopwatch running, which has the browser draw sixty frames a second for
// ever and takes processor time from the model. Gradio offers no way to stop it. Each tick reads the clock and
// then asks for the next frame, so a tick is recognised by its stack, and that next frame is cancelled.
const STOPWATCH_SEARCH_MS = 2000;

function stopGradiosStopwatch() {
  const now = performance.now.bind(performance);
  performance.now = () => {
    const frames = new Error().stack.trim().split('\n');
    const isTick = frames.findIndex((frame) => frame.includes('/statustracker-')) === frames.length - 1 && frames.length <= 3;
    // Requests for frames are numbered in order, and this runs straight after the tick has made its own.
    if (isTick) queueMicrotask(() => cancelAnimationFrame(requestAnimationFrame(() => {}) - 1));
    return now();
  };
  requestAnimationFrame(() => setTimeout(() => delete performance.now, STOPWATCH_SEARCH_MS));
}
stopGradiosStopwatch();
