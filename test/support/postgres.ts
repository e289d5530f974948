import { programs } from "./postgres-cluster.mjs";

export { query, startPostgres } from "./postgres-cluster.mjs";

/** The arguments of `largeInstall`. */
export const POSTGRES = [programs !== undefined, "PostgreSQL", 'Install it, as with "apt-get install postgresql".'];
