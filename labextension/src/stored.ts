/** What the user has typed and the kernel has not got. It outlasts a reload, though without its images. */

import type { Draft, Request } from './logic/outbox';

const LONGEST = 200_000;
const DRAFT = 'dsagent:draft:';

export function storeTyped(path: string, { text, mode }: Draft, unsent: Request[]): void {
  const typed = unsent.filter(request => !request.command).map(request => ({ ...request, images: [] }));
  const stored = JSON.stringify({ text, mode, unsent: typed });
  if (stored.length < LONGEST) {
    sessionStorage.setItem(DRAFT + path, stored);
  }
}

export function storedTyped(path: string): { draft: Draft; unsent: Request[] } {
  const stored = JSON.parse(sessionStorage.getItem(DRAFT + path) ?? '{}') as Partial<Draft> & {
    unsent?: Request[];
  };
  const { text = '', mode = 'agent', unsent = [] } = stored;
  return { draft: { text, mode, images: [] }, unsent };
}
