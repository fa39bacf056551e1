// Replace each static chart by a live one that fits the page, and redraw when the theme or width changes.
document.addEventListener("DOMContentLoaded", () => {
  const root = document.documentElement;
  const TAP_RADIUS = 30, NARROWEST = 150, SCREEN_MARGIN = 8;
  const GREY = "#808080"; // as the chapters draw it, for any background
  const themeColour = (name) => getComputedStyle(root).getPropertyValue(`--pst-color-${name}`).trim();

  const colours = () => {
    const ink = themeColour("text-base"), rule = themeColour("border");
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

  const fitted = (source, width, legendColumns) => {
    const hasPanels = "facet" in JSON.parse(source);
    const spec = JSON.parse(source, (key, value) => {
      if (key === "mark" && value.type === "text" && value.color === GREY) value.color = themeColour("text-muted");
      if (key === "legend" && value?.columns) value.columns = Math.min(value.columns, legendColumns);
      if (key === "legend" && value && hasPanels) value.orient = "top"; // below, it may be screens from the first panel
      return value;
    });
    if (hasPanels) {
      spec.columns = width < 520 ? 1 : 2;
      spec.spec.width = Math.floor(width / spec.columns) - 75;
    } else {
      spec.width = "container";
      spec.autosize = { type: "fit-x", contains: "padding" };
    }
    return spec;
  };

  const controlsOf = (spec) => (spec.params ?? []).filter((param) => param.bind?.input);

  // A slider named log_... moves in powers of ten. Show the number that it stands for, not its exponent.
  const showPowersOfTen = (holder, { spec, view }) => {
    for (const { name, bind } of controlsOf(spec).filter((param) => param.name.startsWith("log_"))) {
      const slider = holder.querySelector(`input[name=${name}]`), shown = document.createElement("output");
      slider.previousElementSibling.textContent = `${bind.name.split(",")[0]} `;
      slider.nextElementSibling.replaceWith(shown);
      const show = () => {
        shown.value = Number((10 ** view.signal(name)).toPrecision(2));
        slider.setAttribute("aria-valuetext", shown.value);
      };
      view.addSignalListener(name, show);
      show();
    }
  };

  // A finger does not hover, and is wider than a point.
  const showNearestValues = (holder, view, event) => {
    let nearest, least = TAP_RADIUS;
    for (const mark of holder.querySelectorAll(".role-mark:not(.mark-line) > *")) {
      const { left, right, top, bottom } = mark.getBoundingClientRect();
      const distance = Math.hypot(
        Math.max(left - event.clientX, 0, event.clientX - right), Math.max(top - event.clientY, 0, event.clientY - bottom));
      if (mark.__data__?.tooltip && distance < least) [nearest, least] = [mark.__data__, distance];
    }
    view.tooltip()(null, event, nearest, nearest?.tooltip);
  };

  // Vega moves a tooltip that would pass the right edge to the left of the pointer, whether or not it fits there.
  const tooltip = () => document.getElementById("vg-tooltip-element");
  const keepTooltipOnScreen = () => {
    if (!tooltip()?.classList.contains("visible")) return;
    const { left, top, width, height } = tooltip().getBoundingClientRect();
    const inside = (start, size, room) => `${Math.max(SCREEN_MARGIN, Math.min(start, room - size - SCREEN_MARGIN))}px`;
    tooltip().style.left = inside(left, width, root.clientWidth);
    tooltip().style.top = inside(top, height, root.clientHeight);
  };
  addEventListener("scroll", () => tooltip()?.classList.remove("visible"), { capture: true, passive: true });

  for (const chart of document.querySelectorAll(".dp-chart")) {
    const source = chart.querySelector("script").textContent;
    const holder = chart.querySelector(".dp-view");
    let queue = Promise.resolve(), current, state;

    const embed = async (legendColumns) => {
      const spec = fitted(source, chart.clientWidth, legendColumns);
      for (const control of controlsOf(spec)) control.value = current?.view.signal(control.name) ?? control.value;
      current?.finalize();
      current = await vegaEmbed(holder, spec, {
        actions: false, renderer: "svg", config: colours(), tooltip: { theme: root.dataset.theme },
      });
      showPowersOfTen(holder, current);
      // After Back, a browser would restore the controls' values and not tell the chart.
      for (const control of holder.querySelectorAll("input, select")) control.autocomplete = "off";
    };
    const legendIsCutOff = () => [...holder.querySelectorAll(".role-legend-label")].some((label) =>
      label.getBoundingClientRect().right > chart.getBoundingClientRect().right - 5);
    const draw = () => {
      if (chart.clientWidth < NARROWEST || state === `${root.dataset.theme} ${chart.clientWidth}`) return;
      state = `${root.dataset.theme} ${chart.clientWidth}`;
      chart.setAttribute("aria-busy", true);
      const last = queue = queue.then(async () => {
        for (const columns of [7, 4, 2, 1]) {
          await embed(columns);
          if (!legendIsCutOff()) break;
        }
        if (queue === last) chart.setAttribute("aria-busy", false);
      });
    };
    draw();
    holder.addEventListener("click", (event) => current && showNearestValues(holder, current.view, event));
    for (const type of ["pointermove", "mousemove", "click"]) holder.addEventListener(type, keepTooltipOnScreen);
    new MutationObserver(draw).observe(root, { attributeFilter: ["data-theme"] });
    new ResizeObserver(draw).observe(chart);
  }
});
