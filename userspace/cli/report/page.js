// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Draws the map and the inventory. Whatever came from a device is only ever set as text.
'use strict';

/** @typedef {{heading: string, cells: string[], order?: number[]}} Column */
/** @typedef {{name: string, leaf: boolean, ports: (number|null)[]}} Switch */
/** @typedef {{name: string, what: string, steps: string[], marks: string}} Layer */

/** @param {string} id */
function byId(id) { return /** @type {HTMLElement} */ (document.getElementById(id)); }

/** @type {{columns: Column[], listed: number[], switches?: Switch[], layers?: Layer[]}} */
const data = JSON.parse(byId('data').textContent || '');

/** @param {Element} parent @param {string} tag */
function add(parent, tag, text = '', className = '') {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    if (className)
        element.className = className;
    return element;
}

/** @type {Record<string, string[]>} The sign and the class of each mark. */
const looks = {
    ' ': ['', ''],
    '0': ['\u00b7', 'none'],
    '1': ['1', 'low'],
    '2': ['2', 'middle'],
    '3': ['3', 'high'],
    '?': ['?', 'unsure'],
    '!': ['!', 'stuck'],
    'x': ['\u00d7', 'dead']
};

/** @param {Layer} layer */
function drawLegend(layer) {
    const legend = byId('legend');
    legend.textContent = `Each cell is a cable, by its worse end: ${layer.what}.`;
    add(legend, 'br');
    const words = ['less', ...layer.steps, 'stuck', 'unknown', 'down'];
    [...'0123!?x'].forEach((mark, index) => {
        const item = add(legend, 'span');
        add(item, 'i', looks[mark][0], looks[mark][1]);
        item.append(' ' + words[index]);
        legend.append(' ');
    });
    const item = add(legend, 'span');
    add(item, 'i', '', 'found');
    item.append(' has a finding');
}

// Rows come in blocks, each under the numbers of the ports.
/** @param {Switch[]} switches @param {Layer} layer */
function drawSwitches(switches, layer) {
    const findings = data.columns.find(column => column.heading === 'Finding')?.cells;
    const rowsInBlock = 25;
    for (let first = 0; first < switches.length; first += rowsInBlock) {
        const some = switches.slice(first, first + rowsInBlock);
        const block = add(byId('grid'), 'div', '', 'block');
        const numbers = add(block, 'div', '', 'row numbers');
        add(numbers, 'span');
        for (let port = 1; some.some(each => each.ports.length >= port); ++port)
            add(numbers, 'i', String(port));
        for (const {name, ports} of some) {
            const row = add(block, 'div', '', 'row');
            add(row, 'span', name).title = name;
            for (const port of ports) {
                const [sign, look] = looks[port === null ? ' ' : layer.marks[port]];
                const cell = add(row, 'i', sign, port !== null && findings?.[port] ? look + ' found' : look);
                if (sign)
                    cell.dataset.port = String(port);
            }
        }
    }
}

/** @param {Switch[]} switches @param {Layer[]} layers */
function startMap(switches, layers) {
    const grid = byId('grid');
    const buttons = layers.map(layer => {
        const button = add(byId('layers'), 'button', layer.name);
        byId('layers').append(' ');
        button.onclick = () => {
            buttons.forEach(each => each.setAttribute('aria-pressed', String(each === button)));
            drawLegend(layer);
            grid.textContent = '';
            for (const leaf of [true, false]) {
                const some = switches.filter(each => each.leaf === leaf);
                if (some.length > 0)
                    add(grid, 'h3', leaf ? 'Leaves' : 'Other switches');
                drawSwitches(some, layer);
            }
        };
        return button;
    });
    grid.onclick = event => {
        const port = /** @type {HTMLElement} */ (event.target).dataset.port;
        if (port)
            byId('chosen').textContent = data.columns.filter(column => column.cells[+port])
                                             .map(column => `${column.heading}: ${column.cells[+port]}`)
                                             .join(' \u00b7 ');
    };
    const label =
        Math.min(switches.reduce((most, each) => Math.max(most, each.name.length), 0) * 7 + 10, 190);
    const width = label + 17 * switches.reduce((most, each) => Math.max(most, each.ports.length), 0);
    grid.style.setProperty('--label', label + 'px');
    grid.style.setProperty('--fit', String(Math.min(1, 680 / width)));
    byId('map').hidden = false;
    buttons[0].click();
}

function startInventory() {
    const search = /** @type {HTMLInputElement} */ (byId('search'));
    const page = 100;
    let limit = page;
    const sorted = [...data.listed];
    /** @type {string[]} Each port's cells together, made when first searched. */
    const texts = [];
    /** @param {number} port */
    const textOf = port =>
        texts[port] || (texts[port] = data.columns.map(column => column.cells[port]).join(' ').toLowerCase());

    const draw = () => {
        const words = search.value.toLowerCase().split(' ').filter(word => word);
        const found = sorted.filter(port => words.every(word => textOf(port).includes(word)));
        byId('rows').textContent = '';
        for (const port of found.slice(0, limit)) {
            const row = add(byId('rows'), 'tr');
            for (const column of data.columns)
                add(row, 'td', column.cells[port],
                    column.order && column.heading !== 'Finding' ? 'number' : '');
        }
        byId('count').textContent = `${Math.min(limit, found.length)} of ${found.length} ports`;
        byId('more').hidden = found.length <= limit;
    };

    const collator = new Intl.Collator('en', {numeric: true});
    const headings = data.columns.map(({heading, cells, order}) => {
        const cell = add(byId('headings'), 'th', '', order && heading !== 'Finding' ? 'number' : '');
        add(cell, 'button', heading).onclick = () => {
            // The largest numbers are the ones of interest, so they come first.
            const last = cell.getAttribute('aria-sort');
            const sign = (last ? last === 'ascending' : order) ? -1 : 1;
            headings.forEach(each => each.removeAttribute('aria-sort'));
            cell.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
            sorted.sort(
                (a, b) =>
                    sign * (order ? order[a] - order[b] : collator.compare(cells[a], cells[b])) || a - b);
            draw();
        };
        return cell;
    });
    search.oninput = () => {
        limit = page;
        draw();
    };
    byId('more').onclick = () => {
        limit *= 4;
        draw();
    };
    draw();
}

if (data.layers && data.switches?.length)
    startMap(data.switches, data.layers);
startInventory();
