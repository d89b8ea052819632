// Which page is at which address, and where the sidebar offers it.

// Each page is the default export of a file in pages/. It is given the address's query and :parameters, and a signal
// that aborts when the user leaves. It gives its elements, among them a heading.
const ROUTES = [
  ["/", "overview"],
  ["/nodes", "nodes"],
  ["/nodes/:id", "node"],
  ["/devices", "devices"],
  ["/keys", "keys"],
  ["/run", "run"],
  ["/jobs", "jobs"],
  ["/jobs/:jid", "job"],
  ["/events", "events"],
  ["/approvals", "approvals"],
  ["/approvals/:id", "approval"],
  ["/runbooks", "runbooks"],
  ["/runbooks/:name", "runbook"],
  ["/rollouts", "rollouts"],
  ["/rollouts/:id", "rollout"],
  ["/drift", "drift"],
  ["/git", "projects"],
  ["/git/:name", "project"],
  ["/resources/:kind", "resources"],
  ["/resources/:kind/:name", "resource"],
  ["/new/:kind", "resource"],
  ["/account", "account"],
  ["/api-keys", "apikeys"],
  ["/audit", "audit"],
  ["/export", "export"],
];

/** Is the sidebar, by heading. A section's tabs are [label, pathname, the right that it needs]. */
export const SECTIONS = {
  "": [{ name: "Overview", icon: "mesh", tabs: [["Overview", "/"]] }],
  Operate: [
    {
      name: "Fleet",
      icon: "node",
      tabs: [
        ["Nodes", "/nodes"],
        ["Devices", "/devices"],
        ["Keys", "/keys"],
        ["Groups", "/resources/group"],
        ["Enrollments", "/resources/enrollment"],
      ],
    },
    {
      name: "Jobs",
      icon: "terminal",
      tabs: [
        ["Jobs", "/jobs"],
        ["Events", "/events"],
      ],
    },
    { name: "Approvals", icon: "approval", tabs: [["Approvals", "/approvals"]] },
    { name: "Runbooks", icon: "book", tabs: [["Runbooks", "/runbooks"]], also: "/resources/runbook" },
    { name: "Rollouts", icon: "rollout", tabs: [["Rollouts", "/rollouts"]] },
    { name: "Drift", icon: "drift", tabs: [["Drift", "/drift"]] },
  ],
  Configure: [
    {
      name: "States",
      icon: "git",
      tabs: [
        ["Git projects", "/git"],
        ["Saved states", "/resources/saved-state"],
      ],
      also: "/resources/git-project",
    },
    {
      name: "Automation",
      icon: "bolt",
      tabs: [
        ["Schedules", "/resources/schedule"],
        ["Event rules", "/resources/event-rule"],
        ["Returners", "/resources/returner"],
      ],
    },
    {
      name: "Change control",
      icon: "lock",
      tabs: [
        ["Locks", "/resources/lock"],
        ["Windows", "/resources/window"],
        ["Settings", "/resources/settings"],
      ],
    },
  ],
  Administer: [
    {
      name: "Access",
      icon: "people",
      tabs: [
        ["Users", "/resources/user", "admin"],
        ["Roles", "/resources/role", "admin"],
        ["API keys", "/api-keys"],
        ["LDAP", "/resources/ldap-login", "admin"],
        ["OIDC", "/resources/oidc-login", "admin"],
      ],
    },
    { name: "Audit log", icon: "audit", tabs: [["Audit log", "/audit", "admin"]] },
    { name: "Export", icon: "download", tabs: [["Export", "/export", "configure"]] },
  ],
};

/** Loads the page at a pathname, and reads its parameters. */
export async function pageAt(pathname) {
  for (const [pattern, file] of ROUTES) {
    const match = pathname.match(`^${pattern.replaceAll(/:(\w+)/g, "(?<$1>[^/]+)")}$`);
    if (!match) continue;
    const parameters = Object.entries(match.groups ?? {}).map(([name, text]) => [name, decodeURIComponent(text)]);
    return { page: (await import(`./pages/${file}.js`)).default, parameters: Object.fromEntries(parameters) };
  }
  throw Object.assign(new Error("The console has no such page."), { code: "not_found" });
}
