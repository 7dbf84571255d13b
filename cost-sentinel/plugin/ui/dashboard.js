// Shows the pane as a tab of Hermes's web dashboard.
const { React, fetchJSON } = window.__HERMES_PLUGIN_SDK__

function send(path, body, timeoutMs) {
  // The dashboard keeps the profile that is being managed in the page's address.
  const profile = new URLSearchParams(location.search).get('profile') ?? ''
  const url = `/api/plugins/cost-sentinel${path}${path.includes('?') ? '&' : '?'}${new URLSearchParams({ profile })}`
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
  return fetchJSON(url, { ...post, signal: AbortSignal.timeout(timeoutMs) })
}

window.__HERMES_PLUGINS__.register('cost-sentinel', function Tab() {
  backend.send = send
  return h(Pane)
})
