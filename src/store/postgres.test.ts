import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { POSTGRES, query, startPostgres } from "../../test/support/postgres.js";
import { newTask } from "../../test/support/records.js";
import { largeInstall } from "../../test/support/requirement.js";
import { storeConformance } from "../../test/support/store-conformance.js";
import { step } from "../task/machine.js";
import { PostgresStore } from "./postgres.js";
import { openPostgres } from "./postgres-schema.js";

const change = ({ task, entries }, previous, epoch) => ({ previous, record: task, entries, active: true, epoch });
const eventually = (check) => vi.waitFor(check, { timeout: 60_000 });

describe.runIf(largeInstall(...POSTGRES))("on Postgres", () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.remove());

  async function open(given, enqueue = async () => {}) {
    const url = given ?? (await postgres.database());
    const store = new PostgresStore(await openPostgres(url), { url, enqueue, hears: ["people", "owners"] });
    onTestFinished(() => store.close());
    return store;
  }

  storeConformance("Postgres", () => open());

  test("processes that start together migrate once, and a newer format is refused", async () => {
    const url = await postgres.database();
    await Promise.all(Array.from({ length: 6 }, () => open(url)));
    expect(await query(url, "SELECT * FROM baton.format")).toEqual([{ version: 1 }]);

    await query(url, "UPDATE baton.format SET version = 99");
    await expect(openPostgres(url)).rejects.toThrow(/has format 99.*Upgrade baton/);
  });

  test("a wrong address is explained without its password", async () => {
    const url = (await postgres.database()).replace("baton@", "baton:secret@");
    const failure = await openPostgres(`${url}x`).catch((error) => error);

    expect(failure.message).toMatch(/does not exist.*Check BATON_DATABASE_URL/);
    expect(failure.message).not.toContain("secret");
    await expect(openPostgres("localhost/baton")).rejects.toThrow(/Write it like postgres:/);
  });

  test("a commit stands or falls with its job, and takes no other task's along", async () => {
    const url = await postgres.database();
    await query(url, "CREATE TABLE jobs (id text CHECK (id <> 'bad'))");
    const enqueue = (tasks, session) =>
      session.query("INSERT INTO jobs SELECT unnest($1::text[])", [tasks.map(({ id }) => id)]);
    const store = await open(url, enqueue);
    await Promise.allSettled(["a", "bad", "b"].map((id) => store.commit(change(newTask(id)))));
    const { task } = newTask("a");
    await store.commit(change(step(task, { type: "started" }, 1), task, await store.claim("a")));

    expect((await store.list({})).map(({ id }) => id)).toEqual(["a", "b"]);
    expect(await query(url, "SELECT id FROM jobs")).toEqual([{ id: "a" }, { id: "b" }]);
  });

  test("a commit whose answer is lost is found again, and is written once", async () => {
    const url = new URL(await postgres.database());
    const port = Number(url.port);
    let cuts = 0;
    const relay = createServer((client) => {
      const server = connect(port, "127.0.0.1");
      client.on("error", () => {}).pipe(server);
      server.on("data", (data) => (data.includes("committed") && cuts++ === 1 ? client.destroy() : client.write(data)));
      server.on("end", () => client.end()).on("error", () => {});
    }).listen(0, "127.0.0.1");
    await once(relay, "listening");
    onTestFinished(() => void relay.close());
    url.port = relay.address().port;
    const store = await open(url.href);
    const first = newTask("a");
    await store.commit(change(first));
    const started = change(step(first.task, { type: "started" }, 1), first.task, await store.claim("a"));

    expect(await store.commit(started)).toBe("committed");
    expect(cuts).toBe(2);
    expect((await store.entries("a", 0, 9)).map(({ type }) => type)).toEqual(["created", "started"]);
  });

  test("it reports what others write, and after a restart that anything may have changed", async () => {
    const url = await postgres.database();
    const other = await open(url);
    const store = await open(url);
    const heard = [];
    store.watch((id) => heard.push(id));
    await eventually(() => expect(heard).toEqual([undefined]));
    await store.commit(change(newTask("own")));
    await other.commit(change(newTask("a")));
    await eventually(() => expect(heard).toEqual([undefined, "a"]));

    await postgres.crash();
    const during = store.commit(change(newTask("b")));
    await postgres.start();

    expect(await during).toBe("committed");
    await eventually(() => expect(heard).toEqual([undefined, "a", undefined]));
  });
});
