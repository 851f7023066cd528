// Written by plugins/face-mesh.ts.
declare module 'face-mesh/lines.json' {
  /** Each line joins two landmarks. */
  const lines: Record<'mesh' | 'contours', [number, number][]>;
  export default lines;
}
