// The two ways for a visitor to hand over files.
import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';

type OnFiles = (files: [File, ...File[]]) => void;

function pass(list: FileList | null | undefined, onFiles: OnFiles): void {
  const [first, ...rest] = list ?? [];
  if (first) onFiles([first, ...rest]);
}

interface Props {
  onFiles: OnFiles;
  accept?: string;
  multiple?: boolean;
  primary?: boolean;
  children: ComponentChildren;
}

export function FileButton({ onFiles, primary, children, ...attributes }: Props) {
  return (
    <label class={primary ? 'button primary' : 'button'}>
      {children}
      <input
        type="file"
        class="unseen"
        {...attributes}
        onChange={({ currentTarget }) => {
          pass(currentTarget.files, onFiles);
          // Or choosing the same file again would do nothing.
          currentTarget.value = '';
        }}
      />
    </label>
  );
}

/** Takes the files that are dropped anywhere on the page. */
export function useDrop(onFiles: OnFiles): void {
  useEffect(() => {
    const mounted = new AbortController();
    const listen = (type: 'dragover' | 'dragleave' | 'drop') => {
      const handle = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        document.body.classList.toggle('dropping', type === 'dragover');
        if (type === 'drop') pass(event.dataTransfer.files, onFiles);
      };
      addEventListener(type, handle, { signal: mounted.signal });
    };
    (['dragover', 'dragleave', 'drop'] as const).forEach(listen);
    return () => mounted.abort();
  }, [onFiles]);
}
