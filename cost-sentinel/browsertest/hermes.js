// A scratch Hermes home with the plugin installed by the real binary, and its backend running.
import { execFileSync, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

export const here = name => fileURLToPath(new URL(name, import.meta.url))

// A zone where it is now early afternoon, so that no test runs across midnight.
function middayZone() {
  const hoursAhead = 13 - new Date().getUTCHours()
  return `Etc/GMT${hoursAhead > 0 ? '-' : '+'}${Math.abs(hoursAhead)}`
}

// Both backends print their address once they listen.
async function originOf(server) {
  for await (const line of createInterface(server.stdout)) {
    const [origin] = line.match(/http:\/\/127\.0\.0\.1:[1-9]\d*/) ?? []
    if (origin) return origin
  }
  throw new Error('the backend ended')
}

// Returns a new home with the profiles default and work.
function newHome() {
  const home = mkdtempSync(join(tmpdir(), 'cost-sentinel-'))
  for (const dir of [home, join(home, 'profiles/work')]) {
    mkdirSync(dir, { recursive: true })
    writeFileSync(join(dir, 'config.yaml'), `timezone: ${middayZone()}\nplugins:\n  enabled: [cost-sentinel]\n`)
  }
  return home
}

// With real, the backend is `hermes dashboard`, which needs its built pages in $HERMES_WEB_DIST.
// An existing home is left in place afterwards.
export async function startHermes(t, { real = false, existingHome } = {}) {
  const home = existingHome ?? newHome()
  const env = { PATH: process.env.PATH, HOME: home, HERMES_HOME: home }
  const run = (args, input) => execFileSync(here('../../bin/cost-sentinel'), args, { env, input, encoding: 'utf8' })
  const cli = (...args) => JSON.parse(run(['--json', ...args]))
  cli('install', '--all-profiles')

  const [program, ...args] = real
    ? ['hermes', 'dashboard', '--skip-build', '--no-open', '--port', '0']
    : [process.env.PYTHON ?? 'python3', here('serve.py')]
  const server = spawn(program, args, {
    env: { ...process.env, ...env, PYTHONUNBUFFERED: '1' },
    stdio: ['ignore', 'pipe', 'inherit']
  })
  const exited = once(server, 'exit')
  const stop = () => (server.kill('SIGKILL'), exited)
  t.after(() => stop().then(() => existingHome || rmSync(home, { recursive: true })))
  const origin = await originOf(server)

  function send(hook_event_name, { profile = 'default', session_id = profile, ...more }) {
    const extra = { event_id: randomUUID(), model: 'claude-sonnet-4-5', ...more }
    const reply = JSON.parse(run(['hook', '-p', profile], JSON.stringify({ hook_event_name, session_id, extra })))
    if (reply.error) throw new Error(reply.error)
    return reply
  }

  // Records a call. With usd, that is Hermes's figure; without, the binary prices the tokens.
  function call({ usd, tokens = 1000, daysAgo = 0, ...more }) {
    const cost = usd === undefined ? undefined : { amount_usd: String(usd), status: 'estimated', source: 'a_list' }
    const ended_at = Date.now() / 1000 - daysAgo * 86_400
    send('post_api_request', { ended_at, usage: { input_tokens: tokens }, cost, ...more })
  }

  // Sends a GET, or with a body a POST, to the plugin's routes, and returns the status and the answer.
  async function request(path, body) {
    const headers = { 'content-type': 'application/json' }
    const post = body && { method: 'POST', headers, body: JSON.stringify(body) }
    const response = await fetch(`${origin}/api/plugins/cost-sentinel${path}`, post)
    return [response.status, await response.json()]
  }

  // Today comes to $3.12: $0.42 of it assumed, $0.83 from a cron job of the profile work, and the rest in default.
  function recordWeek() {
    const job = { profile: 'work', platform: 'cron' }
    mkdirSync(join(home, 'profiles/work/cron'), { recursive: true })
    writeFileSync(join(home, 'profiles/work/cron/jobs.json'), '{"jobs": [{"id": "ab12", "name": "Morning digest"}]}')
    call({ usd: 1.87 })
    call({ model: 'gpt-5.4-mini', usd: 0.83, session_id: 'cron_ab12_20270102_060000', ...job })
    call({ model: 'acme-70b', tokens: 140_000 })
    call({ model: 'llama3:8b', base_url: 'http://localhost:11434/v1' })
    call({ usd: 2.4, daysAgo: 1 })
    call({ model: 'claude-opus-4-6', usd: 5.61, daysAgo: 2, session_id: 'cron_ab12_20261231_060000', ...job })
    call({ usd: 1.15, daysAgo: 3 })
    call({ model: 'gemini-2.5-flash', usd: 0.38, daysAgo: 5 })
    call({ usd: 3.3, daysAgo: 6 })
  }

  return {
    home,
    cli,
    call,
    recordWeek,
    request,
    admits: fields => send('llm_execution', fields).action !== 'block',
    stop,
    origin,
    real,
    pluginDir: join(home, 'plugins/cost-sentinel'),
    damageLedger() {
      const ledger = join(home, 'plugin-data/cost-sentinel/fleet.db')
      rmSync(`${ledger}-wal`, { force: true })
      writeFileSync(ledger, 'not a database\n'.repeat(100))
    }
  }
}
