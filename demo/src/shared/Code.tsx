import { useState } from 'preact/hooks';
import { type ParseOptions, parse } from 'sugar-high/core';
import * as javascript from 'sugar-high/lang/javascript';
import './code.css';

export function Code({ title, text }: { title: string; text: string }) {
  const [copied, setCopied] = useState<string>();
  const copy = () => void navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <section class="card code">
      <div class="row">
        <h2>{title}</h2>
        {isSecureContext && <button onClick={copy}>{copied === text ? 'Copied' : 'Copy'}</button>}
      </div>
      <pre>
        <code>
          {parse(text, javascript as ParseOptions).lines.map(({ tokens }) => [
            tokens.map(({ type, value }) => <span class={`token-${type}`}>{value}</span>),
            '\n',
          ])}
        </code>
      </pre>
    </section>
  );
}
