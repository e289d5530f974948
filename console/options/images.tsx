// Images that go with a message. They are kept in memory, because in storage they would take the room of typed text.
import type { VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { ImageContent } from "../../src/protocol/messages.js";
import { Observable, useObservable } from "../data/observable.js";
import { Icon } from "../parts/status.js";
import { count } from "../text/format.js";
import { readable } from "../text/visible.js";

const THUMBNAIL_PX = 96;

type Images = Observable<File[]>;

const unsent = new Map<string, Images>();
window.addEventListener("beforeunload", (event) => {
  if ([...unsent.values()].some(({ value }) => value.length > 0)) event.preventDefault();
});

export function imagesOf(key: string): Images {
  const images = unsent.get(key) ?? new Observable<File[]>([]);
  unsent.set(key, images);
  return images;
}

function contentOf(file: File): Promise<ImageContent> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ type: "image", mimeType: file.type, data: `${reader.result}`.replace(/^.*?,/, "") });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Add it again.`));
    reader.readAsDataURL(file);
  });
}

export async function contentsOf(files: File[]): Promise<ImageContent[] | undefined> {
  return files.length > 0 ? Promise.all(files.map(contentOf)) : undefined;
}

/** The handlers of a field that takes pasted and dropped images. */
export function takesImages(images: Images): { onPaste(event: ClipboardEvent): void; onDrop(event: DragEvent): void } {
  const take = (event: Event, data: DataTransfer | null): void => {
    const files = [...(data?.files ?? [])].filter(({ type }) => type.startsWith("image/"));
    if (files.length === 0) return;
    // A spreadsheet copies its cells as text and as a picture, and the text must still arrive.
    if (!data?.types.includes("text/plain")) event.preventDefault();
    images.set([...images.value, ...files]);
  };
  return { onPaste: (event) => take(event, event.clipboardData), onDrop: (event) => take(event, event.dataTransfer) };
}

export function AddImage({ images }: { images: Images }): VNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" class="quiet tool" onClick={() => picker.current?.click()}>
        <Icon shape="image" />
        <span>Add image</span>
      </button>
      <input
        ref={picker}
        type="file"
        accept="image/png,image/jpeg,image/gif,image/webp"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          images.set([...images.value, ...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
    </>
  );
}

/** Drawn on a canvas, so that the page's policy need allow no other source of images. */
function Thumbnail({ file }: { file: Blob }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const draw = (bitmap: ImageBitmap): void => {
      if (!canvas.current) return;
      canvas.current.width = bitmap.width;
      canvas.current.getContext("2d")?.drawImage(bitmap, 0, 0);
    };
    // The daemon says what is wrong with a file that cannot be drawn.
    createImageBitmap(file, { resizeHeight: THUMBNAIL_PX, resizeQuality: "medium" }).then(draw, () => {});
  }, [file]);
  return <canvas ref={canvas} width={THUMBNAIL_PX} height={THUMBNAIL_PX} />;
}

export function SentImages({ images }: { images: ImageContent[] }): VNode {
  const files = useMemo(
    () => images.map(({ data }) => new Blob([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))])),
    [images],
  );
  return (
    <div class="thumbnails sent" role="img" aria-label={`Sent with ${count(files.length, "image")}`}>
      {files.map((file) => (
        <Thumbnail file={file} />
      ))}
    </div>
  );
}

export function Thumbnails({ images }: { images: Images }): VNode | null {
  const files = useObservable(images);
  if (files.length === 0) return null;
  return (
    <ul class="thumbnails" aria-label="Images">
      {files.map((file) => (
        <li key={file}>
          <Thumbnail file={file} />
          <span class="prompt">{readable(file.name)}</span>
          <button type="button" class="link" onClick={() => images.set(files.filter((other) => other !== file))}>
            Remove
          </button>
        </li>
      ))}
    </ul>
  );
}
