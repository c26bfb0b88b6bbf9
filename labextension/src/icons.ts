import { LabIcon } from '@jupyterlab/ui-components';

function icon(name: string, path: string): LabIcon {
  const shape = `<path class="jp-icon3" fill="#616161" fill-rule="evenodd" d="${path}"/>`;
  const svgstr = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">${shape}</svg>`;
  return new LabIcon({ name: `dsagent:${name}`, svgstr });
}

export const agentIcon = icon(
  'agent',
  'M4 3h16a2 2 0 0 1 2 2v11a2 2 0 0 1-2 2H9l-5 4v-4a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM6.5 11v4h2.5v-4zM10.75 6v9h2.5V6zM15 8.5V15h2.5V8.5z'
);
export const explainIcon = icon(
  'explain',
  'M4 3h16a2 2 0 0 1 2 2v11a2 2 0 0 1-2 2H9l-5 4v-4a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM11 6v2h2V6zM11 9.5V15h2V9.5z'
);
export const pastIcon = icon(
  'past',
  'M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20zM12 4a8 8 0 1 1 0 16 8 8 0 0 1 0-16zM11 7v6l4.5 2.7 1-1.7-3.5-2.1V7z'
);
export const tidyIcon = icon(
  'tidy',
  'M3 5h11v2H3zM3 11h8v2H3zM3 17h18v2H3zM18 4l1.3 3.7L23 9l-3.7 1.3L18 14l-1.3-3.7L13 9l3.7-1.3z'
);
export const memoryIcon = icon(
  'memory',
  'M7 3h10a2 2 0 0 1 2 2v16l-7-3-7 3V5a2 2 0 0 1 2-2zM7 5v13l5-2.2 5 2.2V5z'
);
