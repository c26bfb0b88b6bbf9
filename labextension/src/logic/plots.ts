import type { IMimeBundle } from '@jupyterlab/nbformat';

const LARGEST_CELL = 5_000_000;
const PLOT_TYPE = /^(image\/(png|jpeg)|application\/vnd\.(plotly|vega|vegalite)\..*)$/;
const EMBEDS_PLOT = /Plotly\.newPlot|vegaEmbed|vega-embed/;

/** The plots among one cell's outputs, as many as fit into one message. */
export function plotsAmong(bundles: IMimeBundle[], room = LARGEST_CELL): IMimeBundle[] {
  return bundles.flatMap(bundle => {
    const entries = Object.entries(bundle);
    const typed = entries.filter(([type]) => PLOT_TYPE.test(type));
    const embedded = entries.filter(
      ([type, value]) => type === 'text/html' && EMBEDS_PLOT.test([value as string].flat().join(''))
    );
    // Beside a typed plot, the HTML is the same plot again, often with all of its library.
    const kept = (typed.length ? typed : embedded).filter(([, value]) => {
      const size = JSON.stringify(value).length;
      const fits = size <= room;
      room -= fits ? size : 0;
      return fits;
    });
    return kept.length ? [Object.fromEntries(kept)] : [];
  });
}
