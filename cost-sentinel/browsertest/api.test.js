import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'

import { startHermes } from './hermes.js'

const DEFAULTS = {
  daily_limit_usd: 0, monthly_limit_usd: 0, session_limit_usd: 0, enforce: 'warn', scope: 'fleet', resumed_today: false
}

test('GET /summary is the report', async t => {
  const { call, cli, request } = await startHermes(t)
  call({ usd: 0.000025104 })
  call({ usd: 2, daysAgo: 20, profile: 'work' })
  call({ usage: null, error: 'overloaded' })
  const timeless = ({ generated_at, projected_day_usd, projected_month_usd, ...report }) => report
  for (const [query, flags] of [
    ['', []],
    ['?days=30&include_errors=true', ['--days', '30', '--include-errors']],
    ['?sessions=1', ['--by', 'session', '-n', '1']],
    ['?profile=work', ['-p', 'work']]
  ]) {
    const [status, summary] = await request(`/summary${query}`)
    assert.deepEqual([status, timeless(summary)], [200, timeless(cli('report', ...flags))])
  }
  for (const query of ['days=0', 'days=soon', 'days=7%20--csv', 'days=%00', 'profile=nobody', 'profile=..']) {
    assert.equal((await request(`/summary?${query}`))[0], 400, query)
  }
})

test('POST /budget changes what it is given and answers as GET does', async t => {
  const { cli, request } = await startHermes(t)
  let want = DEFAULTS
  for (const [body, stored = body] of [
    [{}],
    [{ daily_limit_usd: 5.5, enforce: 'block' }],
    [{ daily_limit_usd: null, enforce: 'off' }, { enforce: 'off' }],
    [{ monthly_limit_usd: '$100', scope: 'profile' }, { monthly_limit_usd: 100, scope: 'profile' }],
    [{ session_limit_usd: 1e-7 }],
    [{ enforce: 'block', resumed_today: true }],
    [DEFAULTS]
  ]) {
    want = { ...want, ...stored }
    assert.deepEqual(await request('/budget', body), [200, want])
    assert.deepEqual(await request('/budget'), [200, want])
    const report = cli('report')
    assert.deepEqual({ ...report, ...want }, report)
  }
})

test('a change is on record for the profile that the request names', async t => {
  const { cli, request } = await startHermes(t)
  await request('/budget?profile=work', { daily_limit_usd: 5 })
  await request('/price?profile=work', { model: 'm', input: 1, output: 2 })
  assert.deepEqual(cli('log', '--all').changes.map(change => change.profile), ['work', 'work'])
})

test('a bad value gets the reason and changes nothing', async t => {
  const { call, cli, request } = await startHermes(t)
  call({ usd: 1 })
  for (const [body, reason] of [
    [{ daily_limit_usd: -1, enforce: 'block' }, /"-1" is negative/],
    [{ daily_limit_usd: 'nan' }, /"nan" is not an amount/],
    [{ daily_limit_usd: '1,000' }, /has a comma/],
    [{ daily_limit_usd: 1_000_001 }, /more than the greatest amount/],
    [{ daily_limit_usd: '--help' }, /"--help"/],
    [{ daily_limit_usd: '5\0' }, /is not an amount/],
    [{ daily_limit_usd: true }, /is not an amount/],
    [{ daily_limit_usd: 5, monthly_limit_usd: 'inf' }, /"inf" is not an amount/],
    [{ daily_limit_usd: 5, scope: 'world' }, /scope takes fleet or profile/],
    [{ daily_limit_usd: 5, enforce: 'reset' }, /enforce takes block, warn or off/],
    [{ resumed_today: 'no' }, /true or false/],
    [{ resume_usd: -2 }, /is negative/],
    [{ resume_usd: 2, enforce: 'block' }, /by itself/],
    [{ 'daily_limit_usd:work': 5 }, /not "daily_limit_usd:work"/],
    [{ alert: ['true'] }, /not "alert"/],
    [{ daily_limit: 5 }, /not "daily_limit"/]
  ]) {
    const [status, { detail }] = await request('/budget', body)
    assert.equal(status, 400, JSON.stringify(body))
    assert.match(detail, reason)
  }
  assert.deepEqual(await request('/budget'), [200, DEFAULTS])
  assert.equal(cli('report').spend_usd, 1)
})

test('POST /price takes a name as a name', async t => {
  const { request } = await startHermes(t)
  const [status, price] = await request('/price', { model: '--clear "x"', input: 0.5, output: '2' })
  assert.deepEqual([status, price.model, price.usd_per_million.output], [200, '--clear "x"', 2])
  for (const body of [{ model: 'm' }, { model: 7, input: 1, output: 1 }, { model: 'm', input: -1, output: 1 }]) {
    assert.equal((await request('/price', body))[0], 400, JSON.stringify(body))
  }
})

test('a broken ledger or binary is a 5xx that names the cause', async t => {
  const { damageLedger, pluginDir, request } = await startHermes(t)
  damageLedger()
  const [damaged, ledger] = await request('/summary')
  assert.equal(damaged, 500)
  assert.match(ledger.detail, /fleet\.db/)

  writeFileSync(join(pluginDir, 'binary-path'), join(pluginDir, 'gone'))
  const [missing, binary] = await request('/summary')
  assert.equal(missing, 503)
  assert.match(binary.detail, /cost-sentinel install/)
})
