import type { IRenderMime, IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { Widget } from '@lumino/widgets';
import React, { createContext, useContext, useEffect, useRef } from 'react';

export const Renderers = createContext<IRenderMimeRegistry | null>(null);

/** JupyterLab's own renderer, untrusted. The kernel has taken images and HTML out of `text` already. */
export function Markdown({ text }: { text: string }): React.JSX.Element {
  const rendermime = useContext(Renderers)!;
  const host = useRef<HTMLDivElement>(null);
  const renderer = useRef<IRenderMime.IRenderer>();
  const rendering = useRef(Promise.resolve());

  useEffect(() => {
    const widget = (renderer.current = rendermime.createRenderer('text/markdown'));
    Widget.attach(widget, host.current!);
    return () => {
      // React has taken the host out of the page by now, and Lumino insists on detaching from a page.
      document.body.appendChild(widget.node);
      widget.dispose();
    };
  }, [rendermime]);

  useEffect(() => {
    let isLatest = true;
    const model = rendermime.createModel({ data: { 'text/markdown': text }, trusted: false });
    const render = () => (isLatest ? renderer.current?.renderModel(model) : undefined);
    rendering.current = rendering.current.then(render, render);
    return () => {
      isLatest = false;
    };
  }, [rendermime, text]);

  return <div className="dsagent-markdown" ref={host} />;
}

export function Code({ code }: { code: string }): React.JSX.Element {
  const longest = Math.max(2, ...(code.match(/`+/g) ?? []).map(run => run.length));
  const fence = '`'.repeat(longest + 1);
  return <Markdown text={`${fence}python\n${code}\n${fence}`} />;
}

export function Images({ uris, description }: { uris: string[]; description: string }): React.JSX.Element {
  return (
    <>
      {uris
        .filter(uri => uri.startsWith('data:image/'))
        .map((uri, index) => (
          <img key={index} className="dsagent-image" src={uri} alt={description} />
        ))}
    </>
  );
}

/** Plain text, with `this` as code. */
export function Sentence({ text }: { text: string }): React.JSX.Element {
  return (
    <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>
  );
}
