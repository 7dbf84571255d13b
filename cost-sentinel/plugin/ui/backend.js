// Talks to plugin_api.py, and keeps the latest report for the pane and the chip.
const POLL_MS = 10_000
const REPORT_TIMEOUT_MS = 5_000
// A change can take long, since a new price is applied to every past call of its model.
const CHANGE_TIMEOUT_MS = 120_000
const SHOWN_SESSIONS = 20

const backend = {
  // desktop.js or dashboard.js sets this to a function of the path, the body of a POST, and the timeout.
  send: undefined,
  state: { report: undefined, seenAt: 0, outage: undefined },
  listeners: new Set(),
  lastRefresh: 0,

  // The timer is our own, because a host's timeout does not cover every way in which a request can hang.
  async request(path, body, timeoutMs) {
    let timer
    const timeout = new Promise((_, reject) => (timer = setTimeout(reject, timeoutMs, new Error('timeout'))))
    try {
      return await Promise.race([backend.send(path, body, timeoutMs), timeout])
    } catch (error) {
      throw explain(error)
    } finally {
      clearTimeout(timer)
    }
  },

  async refresh() {
    const serial = ++backend.lastRefresh
    const update = await backend.request(`/summary?sessions=${SHOWN_SESSIONS}`, undefined, REPORT_TIMEOUT_MS).then(
      report => ({ report, seenAt: Date.now(), outage: undefined, serial }),
      outage => ({ outage, serial })
    )
    if (serial < backend.state.serial) return // A later request has already ended.
    backend.state = { ...backend.state, ...update }
    backend.listeners.forEach(listener => listener())
  },

  subscribe(listener) {
    if (backend.listeners.add(listener).size === 1) {
      backend.poller = setInterval(backend.refresh, POLL_MS)
      backend.refresh()
    }
    return () => {
      backend.listeners.delete(listener)
      if (backend.listeners.size > 0) return
      clearInterval(backend.poller)
      // The report will be stale by the time that the pane opens again, so it is dropped.
      backend.state = { seenAt: 0 }
    }
  }
}

// Returns the message and HTTP status of a failed request. Both hosts end their error with the status and the body.
function explain(error) {
  const [, status, detail] = error.message.match(/\b(\d{3}): \{"detail":\s*(".*")\}$/s) ?? []
  if (status === '404' || error.message.includes('endpoint is likely missing')) {
    return { message: 'Hermes is not serving this plugin. Run `hermes plugins enable cost-sentinel` and restart it.' }
  }
  return { message: detail ? JSON.parse(detail) : 'Hermes is not answering.', status }
}

const useReport = () => React.useSyncExternalStore(backend.subscribe, () => backend.state)

// Returns `send`, which makes a change and resolves to whether it was made, and `error`, which says why it was not.
function useChange() {
  const { seenAt } = useReport()
  const [failure, setFailure] = React.useState()
  async function send(path, body) {
    const error = await backend.request(path, body, CHANGE_TIMEOUT_MS).then(() => undefined, error => error)
    await backend.refresh()
    setFailure(error && { ...error, at: Date.now() })
    return !error
  }
  // A refused value stays wrong, but any other failure is over once a later report has arrived.
  const current = failure && (failure.status === '400' || seenAt <= failure.at)
  return { send, error: current ? failure.message : undefined, clear: () => setFailure(undefined) }
}
