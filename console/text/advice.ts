// The daemon's advice names commands and flags. The page has controls for most of them.

const CONTROLS: [RegExp, string][] = [
  [/Run "baton sync \w+"/g, "Choose Sync"],
  [/Use "baton continue \w+ TEXT"/g, "Ask the agent with Continue"],
  [/and run "baton verify \w+"/g, "and choose Verify"],
  [/"baton show \w+" lists/g, "The proof lists"],
  [/add --accept-doubts/g, "choose “Accept the doubts and merge”"],
  [/(?:Run )?"baton verify \w+"/g, "Choose Verify"],
  [/pass it on with "baton continue \w+ TEXT"/g, "send it with Continue"],
  [/"baton continue \w+(?: TEXT)?"/g, "Continue"],
  [/Run "baton done \w+",/g, "Choose Accept,"],
  [/Once it can, "baton done \w+ --merge"/g, "Once it can, Merge"],
  [/--force merges it anyway/g, "“Merge anyway” overrides that"],
  [/--force merges/g, "“Merge anyway” merges"],
  [/, or use --force\./g, ", or merge anyway."],
  [/run "baton trust" or pass --trust/g, "choose “Trust it and start”"],
  [/--model (\S+) --base-url URL/g, "the model $1 and its base URL"],
  [/Add --model (\S+)\./g, "Give the model $1."],
  [/Give another message with "baton done [^"]+"/g, "Choose Merge, and give another commit message"],
  [/(?:with |Use )?"baton retarget \w+ BRANCH"/g, "with Retarget, under More"],
  [/Then run "baton wait \w+" from that shell/g, 'Then run "baton console" there, and choose “Look for the key again”'],
  [/run "baton pr \w+"/g, "push it again under More"],
  [/use "baton retarget \w+"/g, "choose Retarget, under More"],
  [/then run "baton done \w+ --merge"/g, "then choose Merge"],
  [/or choose another --model\./g, "or use another model."],
  [
    /The task waits until you have done so and run "baton attach" .*? shell\./g,
    "Then choose “Look for the key again”.",
  ],
  [/^--rule: /g, ""],
];

/** In a fleet, a key is the worker's. */
const OWN_KEY: [RegExp, string] = [
  /Set (\w+_KEY(?:, \w+_KEY)*(?: or \w+_KEY)?),/g,
  'Set $1 in a terminal and run "baton console" there,',
];

export function inPageWords(message: string, { remoteUrl }: { remoteUrl?: string } = {}): string {
  return (remoteUrl ? CONTROLS : [...CONTROLS, OWN_KEY]).reduce(
    (text, [advice, control]) => text.replace(advice, control),
    message,
  );
}
