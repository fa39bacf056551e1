// A table that is too wide for the page is set tighter. If that is not enough on a phone, it becomes a list: a block for
// each row, with each value beside its heading.
document.addEventListener("DOMContentLoaded", () => {
  const phone = matchMedia("(max-width: 700px)");
  for (const table of document.querySelectorAll(".bd-article table:has(> thead)")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    for (const row of table.tBodies[0].rows) {
      [...row.cells].forEach((cell, column) => {
        cell.dataset.heading = headings[column];
      });
    }
    let width;
    new ResizeObserver(() => {
      if (width === table.parentElement.clientWidth) return;
      width = table.parentElement.clientWidth;
      requestAnimationFrame(() => {
        const isTooWide = () => table.scrollWidth > width + 1;
        table.classList.remove("dp-tight", "dp-stacked");
        table.classList.toggle("dp-tight", isTooWide());
        if (phone.matches && isTooWide()) table.classList.replace("dp-tight", "dp-stacked");
      });
    }).observe(table.parentElement);
  }
});
