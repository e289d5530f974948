// A real Gitea. It listens on a socket file, behind a relay whose port the system chooses.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, copyFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { vi } from "vitest";
import { condaBin } from "../support/conda.mjs";
import { largeInstall } from "../support/requirement.js";
import { type Api, commonActs, type Host, type Hosted, type Person, request } from "./host.js";

const PASSWORD = "only-for-this-test";
const EVENTS = { approved: "APPROVED", changes_requested: "REQUEST_CHANGES", commented: "COMMENT", pending: "PENDING" };

export const hasGitea = () => largeInstall(condaBin("gitea"), "Gitea", "Run: node test/support/conda.mjs gitea");

/** Its pages are short, so that every list has several. */
export async function startGitea({ pageSize = 2 } = {}): Promise<Host> {
  const bin = condaBin("gitea");
  const folder = mkdtempSync(join(tmpdir(), "baton-gitea-"));
  const socket = join(folder, "socket");
  const relay = createServer((client) => {
    const server = connect(socket).on("error", () => client.destroy());
    client.on("error", () => server.destroy());
    client.pipe(server).pipe(client);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;

  // It refuses to run as root, and another user cannot read root's cache.
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
  const program = join(folder, "gitea");
  copyFileSync(join(bin, "gitea"), program);
  const config = join(folder, "app.ini");
  const sections = {
    server: `PROTOCOL=http+unix\nHTTP_ADDR=${socket}\nROOT_URL=${url}/\nOFFLINE_MODE=true\nDISABLE_SSH=true`,
    database: `DB_TYPE=sqlite3\nPATH=${folder}/gitea.db\nSQLITE_JOURNAL_MODE=WAL`,
    security: "INSTALL_LOCK=true",
    api: `MAX_RESPONSE_ITEMS=${pageSize}`,
    "cron.update_checker": "ENABLED=false",
    log: "LEVEL=error",
  };
  writeFileSync(
    config,
    Object.entries(sections)
      .map(([name, text]) => `[${name}]\n${text}\n`)
      .join(""),
  );
  if (user) for (const path of [folder, config]) chownSync(path, user.uid, user.gid);
  const env = { PATH: process.env.PATH, HOME: folder, USER: "gitea", GITEA_WORK_DIR: folder };
  const options = { ...user, cwd: folder, env };
  const child = spawn(program, ["web", "-c", config], { ...options, stdio: ["ignore", "ignore", 2] });
  const exited = once(child, "exit");
  const close = async () => {
    child.kill("SIGKILL");
    await exited;
    relay.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  const signUp = async () => {
    // Node's first fetch can hang if the relay hangs up on it, so none is made until Gitea listens.
    await vi.waitFor(() => statSync(socket), { timeout: 90_000, interval: 100 });
    const tokens: Record<string, string> = {};
    for (const login of ["team", "writer", "stranger"]) {
      const account = ["--username", login, "--password", PASSWORD, "--email", `${login}@example.com`];
      const args = [
        "admin",
        "user",
        "create",
        "-c",
        config,
        ...account,
        "--must-change-password=false",
        "--access-token",
      ];
      const { stdout } = await promisify(execFile)(program, args, options);
      tokens[login] = /\b[0-9a-f]{40}\b/.exec(stdout)?.[0] ?? (await Promise.reject(new Error(stdout)));
    }
    return tokens;
  };
  const tokens = await signUp().catch((error) => close().then(() => Promise.reject(error)));
  const apiOf =
    (login: string, under = ""): Api =>
    (method, path, body) =>
      request(`${url}/api/v1${under}${path}`, `token ${tokens[login]}`, method, body);

  let made = 0;
  return {
    close,
    async create() {
      const created = await apiOf("team")("POST", "/user/repos", { name: `app${++made}`, private: true });
      const { full_name: repository, clone_url: remote } = created;
      const api = apiOf("team", `/repos/${repository}`);
      const remoteOf = (login: string) => remote.replace("//", `//${login}:${tokens[login]}@`);
      const grant = (login: string, permission: string) => api("PUT", `/collaborators/${login}`, { permission });
      await grant("writer", "write");
      await grant("stranger", "read");
      const labels = new Map<string, Promise<number>>();
      const labelId = (name: string) => {
        if (!labels.has(name))
          labels.set(
            name,
            api("POST", "/labels", { name, color: "#336699" }).then(({ id }) => id),
          );
        return labels.get(name);
      };
      const person = (login: string): Person => {
        const own = apiOf(login, `/repos/${repository}`);
        return {
          ...commonActs(login, own, remoteOf(login)),
          token: tokens[login],
          async label(number, name) {
            if (login === "stranger") await grant(login, "write");
            await own("POST", `/issues/${number}/labels`, { labels: [await labelId(name)] });
            if (login === "stranger") await grant(login, "read");
          },
          unlabel: async (number, name) => own("DELETE", `/issues/${number}/labels/${await labelId(name)}`),
          review: (number, { verdict = "commented", body = "", comments = [] }) =>
            own("POST", `/pulls/${number}/reviews`, {
              event: EVENTS[verdict],
              body,
              comments: comments.map(({ line, ...comment }) => ({ ...comment, new_position: line })),
            }),
          // It refuses for a moment after each push, while it looks for conflicts.
          merge: (number) =>
            vi.waitFor(() => own("POST", `/pulls/${number}/merge`, { Do: "squash" }), {
              timeout: 60_000,
              interval: 300,
            }),
        };
      };
      return {
        access: { kind: "gitea", url, repository, token: tokens.team },
        remote,
        ownRemote: remoteOf("team"),
        api,
        owner: person("team"),
        writer: person("writer"),
        stranger: person("stranger"),
        statuses: async (commit) =>
          ((await api("GET", `/commits/${commit}/status`)).statuses ?? []).map(({ context, status, description }) => ({
            context,
            state: status,
            description,
          })),
        report: (commit, { name, state, description, url }) =>
          api("POST", `/statuses/${commit}`, { context: name, state, description, target_url: url }),
        protect: (branch, { checks = [], approvals = 0 }) =>
          api("POST", "/branch_protections", {
            rule_name: branch,
            enable_status_check: checks.length > 0,
            status_check_contexts: checks,
            required_approvals: approvals,
          }),
      };
    },
  };
}

/** Speaks to Gitea as a runner of Actions does. It runs nothing: each call ends the next job, with this line as its log. */
export async function giteaRunner({ api, access }: Pick<Hosted, "api" | "access">) {
  const headers = { "content-type": "application/json" };
  const call = async (name: string, body: object) => {
    const address = `${access.url}/api/actions/runner.v1.RunnerService/${name}`;
    const response = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) });
    return response.ok ? response.json() : Promise.reject(new Error(`${name}: ${await response.text()}`));
  };
  const { token } = await api("POST", "/actions/runners/registration-token");
  const { runner } = await call("Register", { name: "runner", token, labels: ["any"] });
  Object.assign(headers, { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token });
  return async (result: "SUCCESS" | "FAILURE", content: string) => {
    const { id } = await vi.waitUntil(async () => (await call("FetchTask", {})).task, {
      timeout: 60_000,
      interval: 250,
    });
    const time = new Date().toISOString();
    await call("UpdateLog", { taskId: id, rows: [{ time, content }], noMore: true });
    await call("UpdateTask", { state: { id, result: `RESULT_${result}`, stoppedAt: time } });
  };
}
