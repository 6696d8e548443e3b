// The English messages. {0} and {1} are placeholders: see formatMessage.

export const en = {
  overview: "Overview", health: "Health", geography: "Geography", content: "Content", audience: "Audience", requests: "Requests",
  views: "Views", allSites: "All sites", live: "Live", offline: "Offline", toggleLanguage: "中文",
  toggleTheme: "Switch between light and dark", exportView: "Export this view as CSV", export: "Export CSV", close: "Close",

  dateRange: "Date range", today: "Today", yesterday: "Yesterday", last7Days: "7 days", last30Days: "30 days", allTime: "All", custom: "Custom",
  from: "From", to: "To", optionalTime: "{0}: time of day, optional", rangeHint: "Times are optional. Time zone: {0}.",
  reversedRange: "The range ends before it starts.", apply: "Apply",
  earlier: "Earlier", later: "Later", zoomOut: "Zoom out", zoomHint: "Click to zoom in",
  compareWith: "Compare with", previousPeriod: "vs previous", previousWeek: "vs week before", versus: "vs {0}", noPreviousPeriod: "Nothing to compare",
  percentagePoints: "{0} pt", grain: "Step", minute: "By minute", hour: "By hour", day: "By day", axisBreak: "No hits for a long while",

  filter: "Filter", addFilter: "Add a filter", removeFilter: "Remove the filter {0}", invertFilter: "Switch between is and is not",
  clearFilters: "Clear filters", is: "is", isNot: "is not", field: "Field", condition: "Condition", value: "Value",
  filterHint: "Values match exactly. A status may be a class, such as 5xx; a country is its code, such as DE; an empty bot is a person.",
  exclude: "Leave out {0}",

  pv: "Page views", uv: "Visitors", pvCard: "Page views (PV)", uvCard: "Visitors (UV)", ips: "IPs", visits: "Visits",
  bounceRate: "Bounce rate", visitDuration: "Visit length", bytes: "Bytes", bytesSent: "Bytes sent", errorRate: "Error rate",
  hits: "Hits", errors: "5xx errors", availability: "Availability", bounces: "Bounces", clientErrors: "4xx",
  seconds: "{0}s", minutesSeconds: "{0}m {1}s", hoursMinutes: "{0}h {1}m",

  traffic: "Traffic", pvAndUV: "PV and UV", statuses: "Status codes", byClass: "Class", byCode: "Code",
  worldMap: "Around the world", chinaMap: "Mainland China", activeVisitors: "Active visitors",
  daily: "Daily", weekly: "Weekly", monthly: "Monthly", dau: "Daily active", wau: "Weekly active", mau: "Monthly active",
  loyalty: "New and returning", new: "New", returning: "Returning", weekHeatMap: "Busy hours",
  errorsOverTime: "When it failed", statusOverTime: "Status over time", ratio: "Share", dailyAvailability: "Daily availability",
  serverErrors: "What failed (5xx)", notFound: "Not found (404)", errorReferrers: "Links that lead to errors",
  latency: "Response time", slowPaths: "Where the time goes", totalTime: "Total", regions: "Regions", cities: "Cities", networks: "Networks",
  pages: "Pages", entries: "Entry pages", exits: "Exit pages", assets: "Assets by bytes", sources: "Sources", referrers: "Referrers",
  channels: "Channels", campaigns: "Campaigns", sites: "Sites", clients: "Busiest clients", bots: "Bots", botCategories: "Bots by purpose",
  browsers: "Browsers", systems: "Systems", devices: "Devices", province: "Province",

  outcomes: "From hits to page views", explainPV: "See how the hits become page views", outcomesHint: "Select a row to see its requests",
  rule: "Rule, in order", removed: "Removed", remaining: "Remaining", allHits: "All hits", ratioOfHits: "{0} of all hits",
  /** What each rule of analytics/outcomes.go removes. Its label is in values.outcome. */
  outcomeDescriptions: {
    method: "POST, HEAD and other methods, and malformed requests",
    status: "Answered with any status but 200 or 304",
    asset: "Styles, scripts, images, fonts, media and downloads",
    api: "Data for a script or an app",
    feed: "RSS, Atom and other feeds",
    probe: "Attempts to find secrets or vulnerabilities, such as /.env",
    background: "Not a page, according to its URL or its logged headers",
    embedded: "Polling, fragments and images that a page requested by itself",
    frame: "Shown inside another page",
    prefetch: "Fetched ahead of a click, with no sign of being shown",
    subrequest: "Further lines that nginx logged for the same page",
    bot: "Pages requested with a crawler's or a tool's user agent, or with none",
    suspected: "Pages requested by a client that claims to be a browser but behaves like a program",
  },

  byName: "By name", botReasons: "Why suspected", noSuspectedBots: "No client was suspected for its behaviour", listSeparator: ", ",
  clientClassification: "Is {0} automated?", signalsClassification: "Why these clients were judged automated", oneHit: "{0} hit", hitCount: "{0} hits",
  notAutomated: "None of its matching requests was judged automated. Without enough evidence, a client counts as a person.",
  sendsBotAgent: "Its user agent identifies it as a program.", sendsNoAgent: "It sent no user agent, whereas every browser sends one.",
  classificationHint: "Each pair of address and user agent is judged separately for each site and day. No weak signal decides alone.",
  moreClassifications: "These are the classifications with the most hits. The Bots panel under Audience has the rest.",
  /** What each signal of etl/sessionize/automation.go observed. Its label is in values.signal. */
  signalDescriptions: {
    probes: "It requested paths that scanners try, such as /.env.",
    refusals: "More of its requests were refused than were answered with a page.",
    schedule: "It requested the same pages at a fixed interval for hours.",
    interval: "It repeated the same pages at a fixed interval.",
    burst: "It requested pages faster than a person can read them.",
    steady_pace: "It went from page to page at an even pace, whereas people's reading times vary.",
    fan_out: "It requested many pages that one page links to, and went on from none of them.",
    crawl: "It requested more pages in a day than most of this site's visitors do.",
    unlinked: "It did not follow links from one page to the next, as other visitors do.",
    no_assets: "It loaded none of the styles, scripts or images that browsers load on this site.",
    hosting: "Its address belongs to a hosting or cloud provider.",
    http10: "It used HTTP/1.0, which browsers no longer use.",
    http11: "It used only HTTP/1.1, whereas most browsers on this site use HTTP/2 or HTTP/3.",
    no_fetch_metadata: "It sent no Sec-Fetch headers, which most browsers on this site send.",
    agent_rotation: "Its address used several user agents that loaded no assets.",
    agent_cohort: "Many clients share its exact user agent, and hardly any of them load assets.",
    old_browser: "It claims a browser version that is long out of date.",
    robots_txt: "It requested robots.txt, a file for crawlers.",
    forged_referrer: "It named a page as its own referrer, without having loaded it before.",
    no_entry: "Every request claims to come from within the site, but it never entered the site.",
    repeated_entry: "It arrived at the same page from another site again and again.",
    only_home_page: "It requested no page but the home page.",
  },

  seeAll: "See all", search: "Search", searchTargets: "Search paths and queries", previousPage: "Previous page", nextPage: "Next page", rowRange: "{0} to {1}",
  matchingRequests: "Matching requests", time: "Time", request: "Request", duration: "Took",
  referredBy: "from {0}", unknown: "Unknown", none: "None", person: "a person", chartKeyboardHint: "{0}. Arrow keys move along the chart, and Enter zooms in.",

  loading: "Loading…", noData: "Nothing in this range", noMatch: "Nothing matches",
  noServerErrors: "No server errors", noNotFound: "No missing pages", noErrorReferrers: "No error came from a link",
  noLatency: "The log has no request times. Add $request_time to its log_format to see them.",
  noCampaigns: "No visit came with utm_ tags",
  noHitsYet: "No hits yet", noHitsYetHint: "They appear here as soon as weir reads them.",
  noHits: "No hits here", storedSpan: "The stored hits span {0}.", showAllDays: "Show all days",
  loadFailed: "This view could not be loaded", unreachable: "weir does not answer. Check that it is still running.", retry: "Try again", reset: "Start over",
  noForwardedList: "{0} of the hits came through {1} with no forwarded list in the log, so visitors and locations are wrong.",
  noForwardedListFix: "Log that list in nginx.conf:", localProxy: "a local proxy ({0})",
  untrustedProxy: "{0} of the hits came through proxies that are not trusted, such as {1}, so visitors and locations are wrong.",
  untrustedProxyFix: "If they are yours, give their ranges as --trusted-proxy, to weir rebuild too for stored hits, or list them in nginx.conf:",
  noPV: "None of these hits is a page view:", highRejectionRate: "{0} of the lines could not be read. The reasons are at the foot of the page.",

  lineCounts: "{0} lines read: {1} counted, {2} excluded, {3} rejected", excluded: "Excluded", rejected: "Rejected", timezone: "Time zone: {0}",

  collectionHealthy: "Collection is working", collectionUnhealthy: "Collection is stuck", componentUnhealthy: "{0} is stuck:",
  component: "Part", linesProcessed: "Lines since the start", backlogOrUsage: "Waiting or used", lastActive: "Last active",
  componentKinds: { source: "Source", channel: "Channel", sink: "Sink", rotation: "Rotation", disk: "Disk", jobs: "Batch jobs" },

  countingRules: "How weir counts", licenses: "Third-party licences",
  rules: [
    ["Hit", "A line of the log with a time and a status."],
    ["Page view (PV)", "A GET that was answered 200 or 304, is not for an asset (a style, script, image, font, download and so on), an API, a feed or a probe, was not made by a page in the background, and is not from a bot. The overview's last panel shows what each rule removed."],
    ["Visitor (UV)", "A distinct pair of address and user agent with a page view. It is exact over the whole range, never a sum of days."],
    ["IPs", "Distinct client addresses over all hits, bots included."],
    ["Bot", "A crawler, monitor, scanner or HTTP library, by its user agent; a client that sends none; or a suspected bot, which has a browser's user agent but behaves like a program."],
    ["Visit", "One visitor's page views on one site, cut by a pause of more than 30 minutes and at midnight. A filter selects the visits with a matching page view."],
    ["Bounce rate", "The share of visits with one page view."],
    ["Visit length", "The time from a visit's first page view to its last, averaged."],
    ["Active visitors", "The visitors of a day, and of the 7 and the 30 days that end on it. A visitor is new on the day of their first stored page view."],
    ["Error rate", "The share of hits answered 5xx. Availability is the rest."],
  ],
  botsIncluded: "This report was made with --include-bots, so bots count as visitors.",

  /** Labels by dimension. The filter form offers these dimensions, in this order. */
  dimensions: {
    site: "Site", origin: "Origin", path: "Path", kind: "Kind", method: "Method", status: "Status", client: "Client", proxy: "Proxy", bot: "Bot", bot_category: "Bot category",
    country: "Country", region: "Region", city: "City", network: "Network", browser: "Browser", system: "System", device: "Device",
    referrer_host: "Referrer", referrer_kind: "Channel", utm_source: "UTM source", utm_medium: "UTM medium", utm_campaign: "Campaign",
    outcome: "Outcome", bot_reason: "Bot signals",
  },
  /**
   * Labels for the values that weir derives, by dimension.
   * @type {Record<string, Record<string, string>>}
   */
  values: {
    referrer_kind: { direct: "Direct", search: "Search", social: "Social", ai: "AI assistants", email: "Email", paid: "Paid", internal: "Internal", other: "Other sites" },
    bot_category: {
      search: "Search engines", ai: "AI", seo: "SEO and ads", preview: "Link previews", feed: "Feed readers", monitor: "Monitors",
      scanner: "Scanners", library: "Libraries and tools", suspected: "Suspected bots", other: "Other bots",
    },
    kind: { page: "Page", asset: "Asset", api: "API", feed: "Feed", probe: "Probe", background: "Background", other: "Other" },
    outcome: {
      method: "Not a GET", status: "Redirects and errors", asset: "Assets", api: "API calls", feed: "Feeds",
      probe: "Probes", background: "Background requests", embedded: "Loaded by a page", frame: "Frames", prefetch: "Prefetches",
      subrequest: "Subrequests", bot: "Declared bots", suspected: "Suspected bots", pv: "Page views",
    },
    signal: {
      probes: "probes", refusals: "many refusals", schedule: "on a schedule", interval: "fixed interval", burst: "too fast to read",
      steady_pace: "steady pace", crawl: "many pages", unlinked: "follows no links", fan_out: "many links from one page",
      no_assets: "no assets", hosting: "hosting network",
      http10: "HTTP/1.0", http11: "HTTP/1.1 only", no_fetch_metadata: "no Sec-Fetch headers", agent_rotation: "rotating agents", agent_cohort: "shared agent",
      old_browser: "old browser", robots_txt: "robots.txt", forged_referrer: "forged referrer", no_entry: "no entry page", repeated_entry: "repeated entry",
      only_home_page: "home page only",
    },
    statusClass: { "1xx": "Informational", "2xx": "Success", "3xx": "Redirect", "4xx": "Client error", "5xx": "Server error" },
  },
};
