/** How a page gets the engines and the models. In Node, these are replaced. */
export const files = {
  import: (url) => import(url),
  read: async (url) => new Uint8Array(await (await fetch(url)).arrayBuffer()),
};
