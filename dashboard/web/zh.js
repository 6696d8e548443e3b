// The Simplified Chinese messages. The type check reports missing keys.

/** @type {typeof import("./en.js").en} */
export const zh = {
  overview: "概览", health: "健康", geography: "地域", content: "内容", audience: "访客", requests: "请求",
  views: "视图", allSites: "全部站点", live: "实时", offline: "已断开", toggleLanguage: "EN",
  toggleTheme: "切换浅色与深色", exportView: "将当前视图导出为 CSV", export: "导出 CSV", close: "关闭",

  dateRange: "日期范围", today: "今天", yesterday: "昨天", last7Days: "7 天", last30Days: "30 天", allTime: "全部", custom: "自定义",
  from: "开始", to: "结束", optionalTime: "{0}时刻（可不填）", rangeHint: "时刻可不填。时区：{0}。",
  reversedRange: "结束时间早于开始时间。", apply: "应用",
  earlier: "上一时段", later: "下一时段", zoomOut: "扩大时间范围", zoomHint: "点击查看该时段",
  compareWith: "对比", previousPeriod: "对比上期", previousWeek: "对比上周", versus: "对比 {0}", noPreviousPeriod: "无对比数据",
  percentagePoints: "{0}点", grain: "粒度", minute: "按分钟", hour: "按小时", day: "按天", axisBreak: "长时间没有请求",

  filter: "筛选", addFilter: "添加筛选", removeFilter: "移除筛选：{0}", invertFilter: "切换“是”与“不是”",
  clearFilters: "清除筛选", is: "是", isNot: "不是", field: "字段", condition: "条件", value: "值",
  filterHint: "按完整的值匹配。状态码可填类别（如 5xx）；国家或地区填代码（如 CN）；爬虫留空表示真人。",
  exclude: "排除 {0}",

  pv: "浏览量", uv: "访客数", pvCard: "浏览量（PV）", uvCard: "访客数（UV）", ips: "IP 数", visits: "访问次数",
  bounceRate: "跳出率", visitDuration: "平均访问时长", bytes: "流量", bytesSent: "发送流量", errorRate: "错误率",
  hits: "请求数", errors: "5xx 错误", availability: "可用率", bounces: "跳出", clientErrors: "4xx",
  seconds: "{0}秒", minutesSeconds: "{0}分{1}秒", hoursMinutes: "{0}时{1}分",

  traffic: "访问趋势", pvAndUV: "PV 与 UV", statuses: "状态码", byClass: "按类别", byCode: "按代码",
  worldMap: "全球分布", chinaMap: "中国大陆", activeVisitors: "活跃访客",
  daily: "日活", weekly: "周活", monthly: "月活", dau: "日活跃访客", wau: "周活跃访客", mau: "月活跃访客",
  loyalty: "新老访客", new: "新访客", returning: "老访客", weekHeatMap: "时段分布",
  errorsOverTime: "5xx 错误趋势", statusOverTime: "状态码趋势", ratio: "占比", dailyAvailability: "每日可用率",
  serverErrors: "服务器错误（5xx）", notFound: "未找到（404）", errorReferrers: "引向错误的链接",
  latency: "响应时间", slowPaths: "最耗时的路径", totalTime: "总耗时", regions: "省州", cities: "城市", networks: "网络",
  pages: "受访页面", entries: "入口页面", exits: "退出页面", assets: "静态资源流量", sources: "来源", referrers: "来源网站",
  channels: "渠道", campaigns: "推广活动", sites: "站点", clients: "请求最多的客户端", bots: "爬虫", botCategories: "爬虫用途",
  browsers: "浏览器", systems: "操作系统", devices: "设备", province: "省份",

  seeAll: "查看全部", search: "搜索", searchTargets: "搜索路径与参数", previousPage: "上一页", nextPage: "下一页", rowRange: "第 {0} 至 {1} 条",
  matchingRequests: "匹配的请求", time: "时间", request: "请求", duration: "耗时",
  referredBy: "来自 {0}", unknown: "未知", none: "无", person: "真人", chartKeyboardHint: "{0}。用方向键在图表上移动，按回车查看该时段。",

  loading: "加载中…", noData: "该时段没有数据", noMatch: "没有匹配的结果",
  noServerErrors: "没有服务器错误", noNotFound: "没有 404 请求", noErrorReferrers: "没有来自链接的错误",
  noLatency: "日志未记录请求耗时。在 log_format 中加入 $request_time 即可查看。",
  noCampaigns: "没有带 utm_ 参数的访问",
  noHitsYet: "还没有请求", noHitsYetHint: "weir 读到日志后会立即显示在这里。",
  noHits: "没有符合条件的请求", storedSpan: "已存数据的范围是 {0}。", showAllDays: "查看全部日期",
  loadFailed: "无法加载此视图", unreachable: "weir 没有响应，请确认它仍在运行。", retry: "重试", reset: "恢复默认",
  noForwardedList: "有 {0} 的请求经由 {1} 转发，但日志未记录转发地址列表，因此访客和地域数据不准确。",
  noForwardedListFix: "请在 nginx.conf 中记录该列表：", localProxy: "内网代理（{0}）",
  untrustedProxy: "有 {0} 的请求来自未受信任的代理（如 {1}），因此访客和地域数据不准确。",
  untrustedProxyFix: "如果这些代理属于你，请用 --trusted-proxy 指定其网段（已存储的请求需带此选项运行 weir rebuild），或在 nginx.conf 中列出：",
  noPV: "这些请求都不计入浏览量：", highRejectionRate: "有 {0} 的行无法解析，原因见页面底部。",

  lineCounts: "共读取 {0} 行：计入 {1} 行，排除 {2} 行，拒绝 {3} 行", excluded: "排除", rejected: "拒绝", timezone: "时区：{0}",

  collectionHealthy: "采集正常", collectionUnhealthy: "采集受阻", componentUnhealthy: "{0} 受阻：",
  component: "环节", linesProcessed: "启动以来的行数", backlogOrUsage: "积压或已用", lastActive: "最近活动",
  componentKinds: { source: "数据源", channel: "通道", sink: "输出", rotation: "日志轮转", disk: "磁盘", jobs: "批处理" },

  countingRules: "统计口径", licenses: "第三方许可",
  rules: [
    ["请求", "日志中带有时间和状态码的一行。"],
    ["浏览量（PV）", "响应为 200 或 304 的 GET 请求，不含静态资源（样式、脚本、图片、字体、下载文件等）、API 调用、订阅源、探测请求和预取，不含爬虫。"],
    ["访客数（UV）", "有浏览记录的不同“IP 地址 + 用户代理”组合数。在整个时段内精确去重，而非每日相加。"],
    ["IP 数", "全部请求中不同的客户端地址数，包括爬虫。"],
    ["爬虫", "按用户代理识别的搜索引擎、监控、扫描器和 HTTP 库，以及不发送用户代理的客户端。"],
    ["访问", "同一访客在同一站点的连续浏览，间隔超过 30 分钟或跨过零点即算新的一次。筛选会选出含有匹配浏览的访问。"],
    ["跳出率", "只有一次浏览的访问所占的比例。"],
    ["平均访问时长", "每次访问从第一次浏览到最后一次浏览的平均时间。"],
    ["活跃访客", "当天的访客数，以及截至当天 7 天和 30 天内的访客数。访客在其第一条已存浏览记录的当天算作新访客。"],
    ["错误率", "响应为 5xx 的请求所占的比例，其余即为可用率。"],
  ],
  botsIncluded: "本报告使用了 --include-bots，爬虫也计为访客。",

  dimensions: {
    site: "站点", origin: "来源主机", path: "路径", kind: "类型", method: "方法", status: "状态码", client: "客户端", proxy: "代理", bot: "爬虫", bot_category: "爬虫类别",
    country: "国家或地区", region: "省州", city: "城市", network: "网络", browser: "浏览器", system: "操作系统", device: "设备",
    referrer_host: "来源网站", referrer_kind: "渠道", utm_source: "UTM 来源", utm_medium: "UTM 媒介", utm_campaign: "推广活动",
  },
  values: {
    referrer_kind: { direct: "直接访问", search: "搜索引擎", social: "社交媒体", ai: "AI 助手", email: "邮件", paid: "付费推广", internal: "站内", other: "其他网站" },
    bot_category: {
      search: "搜索引擎", ai: "AI", seo: "SEO 与广告", preview: "链接预览", feed: "订阅阅读器", monitor: "监控",
      scanner: "扫描器", library: "程序库与工具", other: "其他爬虫",
    },
    statusClass: { "1xx": "信息", "2xx": "成功", "3xx": "重定向", "4xx": "客户端错误", "5xx": "服务器错误" },
    reason: {
      "from a bot": "来自爬虫", "not a GET": "不是 GET 请求", "not answered 200 or 304": "响应不是 200 或 304", "an asset": "静态资源",
      "an API call": "API 调用", "a feed": "订阅源", "a probe": "探测请求", "a background request": "后台请求",
      "not an access-log line": "不是访问日志", "does not match the log format": "与日志格式不符", "nginx error-log line": "nginx 错误日志",
      "nginx stream-log line": "nginx stream 日志", comment: "注释", "no time": "没有时间", "impossible time": "时间无效", "no status": "没有状态码",
      "longer than 1 MiB": "超过 1 MiB",
    },
    kind: { page: "页面", asset: "静态资源", api: "API", feed: "订阅源", probe: "探测", background: "后台请求", other: "其他" },
    bot: { "No agent": "无用户代理" },
    browser: { WeChat: "微信" },
    device: { Desktop: "电脑", Phone: "手机", Tablet: "平板", TV: "电视", Console: "游戏机", Watch: "手表", Headset: "头显", Car: "车机" },
    region: {
      Anhui: "安徽", Beijing: "北京", Chongqing: "重庆", Fujian: "福建", Gansu: "甘肃", Guangdong: "广东", Guangxi: "广西", Guizhou: "贵州",
      Hainan: "海南", Hebei: "河北", Heilongjiang: "黑龙江", Henan: "河南", Hubei: "湖北", Hunan: "湖南", "Inner Mongolia": "内蒙古",
      Jiangsu: "江苏", Jiangxi: "江西", Jilin: "吉林", Liaoning: "辽宁", Ningxia: "宁夏", Qinghai: "青海", Shaanxi: "陕西", Shandong: "山东",
      Shanghai: "上海", Shanxi: "山西", Sichuan: "四川", Tianjin: "天津", Tibet: "西藏", Xinjiang: "新疆", Yunnan: "云南", Zhejiang: "浙江",
    },
  },
};
