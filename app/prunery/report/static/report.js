// The slider shows one of the trees that the file already holds. All else needs no script.
{
  const pruner = document.getElementById("pruner");
  const slider = document.getElementById("cut");
  const stops = [...document.querySelectorAll(".stop")];

  const show = () => {
    stops.forEach((stop, index) => (stop.hidden = index !== slider.valueAsNumber));
    const readout = stops[slider.valueAsNumber].querySelector(".readout");
    slider.ariaValueText = [...readout.children].map((part) => part.textContent).join(", ");
  };

  if (pruner) {
    pruner.hidden = false;
    pruner.style.setProperty("--stops", stops.length);
    slider.addEventListener("input", show);
    show();
  }
}
