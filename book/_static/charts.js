// Replace each static chart by a live one that fits the page, and redraw when the theme or width changes.
document.addEventListener("DOMContentLoaded", () => {
  const root = document.documentElement;
  const colours = () => {
    const css = getComputedStyle(root);
    const ink = css.getPropertyValue("--pst-color-text-base").trim();
    const rule = css.getPropertyValue("--pst-color-border").trim();
    const text = { labelColor: ink, titleColor: ink };
    return {
      background: "transparent",
      view: { stroke: null },
      text: { color: ink },
      rule: { color: ink },
      axis: { ...text, gridColor: rule, gridOpacity: 0.5, domainColor: rule, tickColor: rule },
      legend: text,
      header: text,
    };
  };
  const fitted = (source, width) => {
    const narrow = width < 520;
    const spec = JSON.parse(source, (key, value) =>
      key === "legend" && value?.columns && narrow ? { ...value, columns: value.columns > 4 ? 5 : 2 } : value);
    if (spec.facet) {
      spec.columns = narrow ? 1 : 2;
      spec.spec.width = Math.floor((width - 70) / spec.columns) - 15;
    } else {
      spec.width = "container";
    }
    return spec;
  };
  for (const chart of document.querySelectorAll(".dp-chart")) {
    const source = chart.querySelector("script").textContent;
    const view = chart.querySelector(".dp-view");
    let drawn = Promise.resolve(), state;
    const draw = () => {
      const theme = root.dataset.theme, width = chart.clientWidth;
      if (state === `${theme} ${width}`) return;
      state = `${theme} ${width}`;
      drawn = drawn.then((previous) => {
        previous?.finalize();
        return vegaEmbed(view, fitted(source, width), {
          actions: false, renderer: "svg", config: colours(), tooltip: { theme },
        });
      });
    };
    draw();
    new MutationObserver(draw).observe(root, { attributeFilter: ["data-theme"] });
    new ResizeObserver(draw).observe(chart);
  }
});
