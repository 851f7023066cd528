// In the page of an app on transformers.js: one greedy generation, which goes on only as far as it is asked to.
const STORY =
  'The keeper of the lighthouse climbed the stairs each evening, trimmed the wick, and wrote the weather in a book. ' +
  'Ships passed far out at sea, and none of their crews ever knew his name. ';

let allowed = 0;
let onPause;
let resume;
let generation;

/** Resolves to the milliseconds that the next tokens take, with all that transformers.js does between them. */
export async function advance(tokens) {
  allowed = tokens;
  const paused = new Promise((resolve) => (onPause = resolve));
  const start = performance.now();
  resume();
  await Promise.race([paused, generation]);
  return performance.now() - start;
}

/** Loads the model, and stops short of the prompt. Resolves to its length. */
export async function start({ name, dtype, promptTokens, newTokens }) {
  const { AutoModelForCausalLM, AutoTokenizer } = globalThis.transformers;
  const tokenizer = await AutoTokenizer.from_pretrained(name);
  const model = await AutoModelForCausalLM.from_pretrained(name, { dtype });
  const promptOf = (repeats) =>
    tokenizer.apply_chat_template(
      [{ role: 'user', content: `${STORY.repeat(repeats)}Why might such a man be happy?` }],
      {
        add_generation_prompt: true,
        return_dict: true,
      },
    );
  const lengthOf = (prompt) => prompt.input_ids.dims[1];
  const [bare, single] = [0, 1].map((repeats) => lengthOf(promptOf(repeats)));
  const prompt = promptOf(Math.max(0, Math.round((promptTokens - bare) / (single - bare))));

  const forward = model.forward.bind(model);
  model.forward = async (inputs) => {
    if (allowed === 0) {
      onPause();
      await new Promise((resolve) => (resume = resolve));
    }
    allowed--;
    return forward(inputs);
  };
  const paused = new Promise((resolve) => (onPause = resolve));
  // With no token that ends it, both runtimes make the same number.
  generation = model
    .generate({ ...prompt, do_sample: false, max_new_tokens: newTokens, eos_token_id: [] })
    .then((ids) => tokenizer.decode(Array.from(ids.data.slice(lengthOf(prompt)), Number)));
  await Promise.race([paused, generation]);
  return lengthOf(prompt);
}

/** Once all the tokens are made. */
export const text = () => generation;
