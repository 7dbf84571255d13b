// Draws the report that docs/reference.md describes. Every figure and verdict in it is the binary's.
const RESUME_USD = 2

function Verdict({ report, focusLimit }) {
  const { send, error } = useChange()
  const { level, headline, details } = report.summary
  const change = body => () => send('/budget', body)
  const actions = []
  if (level === 'no_limit') {
    actions.push(['Set a limit', () => focusLimit('day')])
  } else if (report.reached[0]?.refusing) {
    const shared = report.reached.find(limit => !limit.own) // The pane has no field for one profile's own limit.
    actions.push([`Allow $${RESUME_USD} more`, change({ resume_usd: RESUME_USD })])
    if (shared) actions.push(['Raise limit', () => focusLimit(shared.per)])
    actions.push(['Resume today', change({ resumed_today: true })])
  } else if (report.resumed_today || report.reached.some(limit => limit.allowed_usd > 0)) {
    actions.push(['Block again', change({ enforce: 'block' })])
  }
  return h(Banner, { level, title: headline, notes: details, actions, error })
}

function Outage({ outage, seenAt }) {
  const { send, error } = useChange()
  const [stopped, setStopped] = React.useState(false)
  const notes = [outage.message, seenAt > 0 && `The figures below are as of ${clock(seenAt)}.`]
  const actions = [['Try again', backend.refresh]]
  if (outage.status === '500') {
    notes.push(stopped ? 'Mode is now warn.' : 'In block mode this stops every request.')
    actions.push(['Stop blocking', () => send('/budget', { enforce: 'warn' }).then(setStopped)])
  }
  const title = seenAt ? 'Spend is not updating' : 'Spend is unavailable'
  return h(Banner, { level: 'down', title, notes, actions, error })
}

const Warnings = ({ report }) =>
  report.summary.warnings.map((text, key) =>
    h('div', { key, className: 'cs-warning', 'data-tone': 'near' }, h(Icon, { level: 'near' }), h(Note, { text })))

// The first click of a double click can put another button under the pointer, which the second must not press.
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest('button')) {
    event.preventDefault()
    event.stopPropagation()
  }
}

function Pane() {
  const { report, seenAt, outage } = useReport()
  const ref = React.useRef(null)
  const focusLimit = per => ref.current.querySelector(`[name=${PERIODS[per].key}]`).focus()
  const loading = h(Note, { role: 'status', text: 'Reading the ledger…' })
  return h('div', { className: 'cs cs-pane', ref, 'data-stale': Boolean(outage), onClickCapture: ignoreSecondClick },
    h('style', null, STYLE),
    outage ? h(Outage, { outage, seenAt }) : report ? h(Verdict, { report, focusLimit }) : loading,
    report && h(Warnings, { report }),
    report && h('div', { className: 'cs-sections' },
      h(Overview, { report }),
      h(Days, { report }),
      h(Controls, { report }),
      ['job', 'session', 'model', 'profile', 'machine'].map(by => h(Breakdown, { key: by, report, by })),
      h(UnknownModels, { report })))
}
