// Stands in for the Desktop window: it registers the plugin and shows what that contributes.
import plugin from 'installed-plugin'
import { createElement as h } from 'react'
import { createRoot } from 'react-dom/client'

const disposers = []
window.disablePlugin = () => disposers.forEach(dispose => dispose())

plugin.register({
  onDispose: dispose => void disposers.push(dispose),

  register({ area, data, render }) {
    const slot = document.getElementById(area)
    if (area === 'panes') slot.style.width = data.width
    const root = createRoot(slot)
    root.render(h(render))
    disposers.push(() => root.unmount())
  },

  async rest(path, { method, body } = {}) {
    const headers = { 'content-type': 'application/json' }
    const url = `/api/plugins/${plugin.id}${path}`
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) })
    if (response.ok) return response.json()
    throw new Error(`Error invoking remote method 'hermes:api': Error: ${response.status}: ${await response.text()}`)
  }
})
