import { Notification } from '@jupyterlab/apputils';

import type { AgentModel } from './model';

const UNSEEN_MS = 1500;

/** A gate waits without a time limit, so one that is out of sight is announced until it closes. */
export function announceGates(model: AgentModel, isInSight: () => boolean, show: () => void): void {
  let open: string | undefined;
  let notice: string | undefined;
  model.changed.connect(() => {
    const gate = model.live?.gate?.id;
    if (gate === open) {
      return;
    }
    open = gate;
    if (notice) {
      Notification.dismiss(notice);
      notice = undefined;
    }
    const announce = () => {
      if (!gate || gate !== open || model.context.isDisposed) {
        return;
      }
      if (isInSight()) {
        setTimeout(announce, UNSEEN_MS);
        return;
      }
      const actions = [{ label: 'Show', callback: show }];
      notice = Notification.info(`The agent is waiting for you in ${model.context.path}.`, {
        autoClose: false,
        actions
      });
    };
    setTimeout(announce, UNSEEN_MS);
  });
}

/** Whether the middle of this element is on screen, with nothing over it. */
export function isOnScreen(element: Element | null): boolean {
  const box = element?.getBoundingClientRect();
  return Boolean(
    box && element?.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))
  );
}
