// Shows the pane and the status-bar chip in Hermes Desktop.
import { host } from '@hermes/plugin-sdk'
import React from 'react'

// Subagents can send many events a second, so one refresh covers all that come within this time.
const BURST_MS = 400

export default {
  id: 'cost-sentinel',
  name: 'Cost Sentinel',
  description: 'Spend against the budget, in a pane and in the status bar.',
  register(ctx) {
    backend.send = (path, body, timeoutMs) => ctx.rest(path, { method: body ? 'POST' : 'GET', body, timeoutMs })

    let timer
    const refreshSoon = () => {
      timer ??= setTimeout(() => {
        timer = undefined
        backend.refresh()
      }, BURST_MS)
    }
    ctx.onDispose(host.onEvent('plugin.cost-sentinel.cost.updated', refreshSoon))
    ctx.onDispose(() => clearTimeout(timer))

    const data = { placement: 'right', width: '260px' }
    ctx.register({ id: 'pane', area: 'panes', title: 'Spend', data, render: () => h(Pane) })
    ctx.register({ id: 'chip', area: 'statusBar.right', order: 120, render: () => h(Chip) })
  }
}

function Chip() {
  const { report, outage } = useReport()
  const chip = (level, title, figures, word) =>
    h('span', { className: 'cs cs-chip', 'data-tone': level, title },
      h('style', null, STYLE), h(Icon, { level }), figures, word && h('b', null, word))
  if (!report) return outage && chip('down', outage.message, 'spend unavailable')

  const limit = report.reached[0] ?? leadingLimit(report) ?? report.limits[0]
  if (!limit) return null
  const whose = limit.profile && limit.profile !== report.profile ? ` in ${limit.profile}` : ''
  const figures = `${money(limit.spend_usd)} / ${exact(limit.limit_usd)}${PERIODS[limit.per].inChip}${whose}`
  if (outage) return chip('down', outage.message, figures, 'stale')
  const { level, headline, details } = report.summary
  const word = { blocked: 'blocked', over: 'over', paused: 'paused', near: `${limit.percent}%` }[level]
  return chip(level, [headline, ...details].join('\n'), figures, word)
}
