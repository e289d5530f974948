// Holds requests and replies against GitHub's own descriptions of its APIs.
// It is stricter than they are: a field or a parameter that they do not name is a violation.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Ajv } from "ajv";
import { requirement } from "../support/requirement.js";
import type { Json } from "./host.js";
import { descriptionsFolder } from "./install-descriptions.mjs";

export interface Exchange {
  method: string;
  /** With its query, and without the API's own prefix. */
  path: string;
  body?: Json;
  status: number;
  reply?: Json;
}

export const described = requirement(
  existsSync(descriptionsFolder),
  "GitHub's description of its API, to validate the stand-in against",
  "Run: node test/forge/install-descriptions.mjs",
);

const lazy =
  <T>(make: () => T, made?: T) =>
  () =>
    (made ??= make());
const read = (path: string) => JSON.parse(readFileSync(join(descriptionsFolder, path), "utf8"));
const openapi = lazy(() => read("rest/generated/api.github.com.json"));
const graphql = lazy(() => createRequire(import.meta.url)(join(descriptionsFolder, "graphql")));
const graphqlSchema = lazy(() => graphql().buildClientSchema(read("schema/schema.json"), { assumeValid: true }));

const resolved = (part: Json) =>
  part?.$ref
    ? resolved(
        part.$ref
          .split("/")
          .slice(1)
          .reduce((inside, key) => inside[key], openapi()),
      )
    : part;

const formats = { "date-time": /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/, uri: (text: string) => URL.canParse(text) };
const ajv = new Ajv({ strict: false, logger: false, formats, inlineRefs: false, code: { optimize: false } });
const added = new Set<string>();

/** From OpenAPI 3.0's dialect. The parts of an `allOf` stay open, because each names only some of the fields. */
function jsonSchema(schema: Json, open = false): Json {
  if (schema.$ref && open) return jsonSchema(resolved(schema), true);
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    if (!added.has(name) && added.add(name)) ajv.addSchema(jsonSchema(resolved(schema)), name);
    return { $ref: name };
  }
  const { nullable, properties, items, additionalProperties: more, discriminator: _, example: __, ...rest } = schema;
  if (items) rest.items = jsonSchema(items);
  if (properties)
    rest.properties = Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, jsonSchema(each)]));
  if (more !== undefined || (properties && !open))
    rest.additionalProperties = more?.type ? jsonSchema(more) : (more ?? false);
  for (const key of ["allOf", "anyOf", "oneOf"])
    if (rest[key]) rest[key] = rest[key].map((each) => jsonSchema(each, key === "allOf"));
  return nullable ? { if: { type: "null" }, else: rest } : rest;
}

const validators = new Map<object, ReturnType<typeof ajv.compile>>();
function mismatch(what: string, schema: Json, value: unknown): string[] {
  const validate = validators.get(schema) ?? ajv.compile(jsonSchema(schema));
  validators.set(schema, validate);
  if (validate(value)) return [];
  return validate.errors.map(
    ({ instancePath, message, params }) => `${what}${instancePath} ${message} ${JSON.stringify(params)}`,
  );
}

const routes = lazy(() =>
  Object.entries<Json>(openapi().paths)
    // A fixed word wins over a parameter.
    .sort(([a], [b]) => a.split("{").length - b.split("{").length)
    .map(([path, operations]) => ({
      pattern: new RegExp(`^${path.replace(/\{(.+?)\}/g, (_, name) => `(?<${name.replaceAll("-", "_")}>[^/]+)`)}$`),
      operations,
    })),
);
const jsonOf = (part: Json) => resolved(part)?.content?.["application/json"]?.schema;

function parameterViolations(operation: Json, given: Record<string, Record<string, string>>): string[] {
  const known = (operation.parameters ?? []).map(resolved);
  return Object.entries(given).flatMap(([place, values]) =>
    Object.entries(values).flatMap(([name, value]) => {
      const { schema } = known.find((each) => each.in === place && each.name === name) ?? {};
      if (!schema) return `there is no parameter ${name}`;
      return mismatch(name, schema, resolved(schema).type === "integer" ? Number(value) : value);
    }),
  );
}

function restViolations({ method, path, body, status, reply }: Exchange): string[] {
  const { pathname, searchParams } = new URL(path, "http://api");
  const route = routes().find(({ pattern }) => pattern.test(pathname));
  const operation = route?.operations[method.toLowerCase()];
  if (!operation) return ["there is no such route"];
  const found = parameterViolations(operation, {
    path: route.pattern.exec(pathname).groups ?? {},
    query: Object.fromEntries(searchParams),
  });
  const takes = jsonOf(operation.requestBody);
  if (body !== undefined || resolved(operation.requestBody)?.required)
    found.push(...(takes ? mismatch("request", takes, body) : ["it takes no body"]));

  // Any route can be out of order, be unchanged or refuse, and few say so.
  if (status >= 500 || (status === 304 && method === "GET")) return found;
  const response = operation.responses[status];
  if (!response && status < 400) return [...found, `it never answers ${status}`];
  const anyError = openapi().components.schemas[status === 422 ? "validation-error" : "basic-error"];
  const gives = response ? jsonOf(response) : anyError;
  return [
    ...found,
    ...(gives ? mismatch("reply", gives, reply) : reply === undefined ? [] : ["its reply has no body"]),
  ];
}

/** A reply is right if running the query over it gives it back. */
function graphqlViolations({ body, status, reply }: Exchange): string[] {
  const answered = status === 200 && !reply.errors;
  const { query: source, variables: variableValues } = body;
  const ran = graphql().graphqlSync({ schema: graphqlSchema(), source, variableValues, rootValue: reply?.data });
  if (ran.errors && (answered || !("data" in ran))) return ran.errors.map(({ message }) => message);
  const same = !answered || isDeepStrictEqual(JSON.parse(JSON.stringify(ran.data)), reply.data);
  return same ? [] : ["the reply is not what the query asks for"];
}

export function violations(exchange: Exchange): string[] {
  const found = exchange.path === "/graphql" ? graphqlViolations(exchange) : restViolations(exchange);
  return found.map((each) => `${exchange.method} ${exchange.path} (${exchange.status}): ${each}`);
}
